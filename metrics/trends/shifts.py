"""Intents that grew or shrank, counted on all rows of the two latest traffic logs."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from annotation.logs.models import Log
from annotation.logs.selectors import count_intents
from annotation.outputs.types import OutputType
from evalsite.projects.models import Project
from metrics.trends.selectors import get_traffic_logs

MAX_SHIFT_COUNT = 5  # in each direction


@dataclass(frozen=True)
class Shift:
    intent: str
    before: float  # shares of the rows that the model answered
    after: float

    @property
    def change_text(self) -> str:
        """The change in percentage points."""
        return f"{(self.after - self.before) * 100:+.1f}"


@dataclass(frozen=True)
class IntentShifts:
    earlier: Log
    later: Log
    increases: list[Shift]
    decreases: list[Shift]


def get_intent_shifts(project: Project) -> IntentShifts | None:
    """Return None unless the model in service gave parses in both logs."""
    logs = list(get_traffic_logs(project)[:2])
    if [log.output_types[log.model_names[0]] for log in logs] != [OutputType.PARSE] * 2:
        return None
    later, earlier = logs
    before, after = (_get_intent_shares(log, log.table.name) for log in (earlier, later))

    def get_largest(changes: Counter[str]) -> list[Shift]:
        intents = sorted(changes, key=lambda intent: (-changes[intent], intent))[:MAX_SHIFT_COUNT]
        return [Shift(intent, before[intent], after[intent]) for intent in intents]

    # Subtracting counters keeps only positive differences.
    return IntentShifts(earlier, later, get_largest(after - before), get_largest(before - after))


@lru_cache(maxsize=128)
def _get_intent_shares(log: Log, file_name: str) -> Counter[str]:
    """`file_name` is in the cache key because a file never changes, and an id can be reused."""
    counts = count_intents(log, log.model_names[:1])
    answered_count = sum(count for (intent,), count in counts.items() if intent is not None)
    shares = {intent: count / answered_count for (intent,), count in counts.items() if intent}
    return Counter(shares)
