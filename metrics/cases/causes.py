"""The cause that a wrong output suggests."""

from collections.abc import Iterable, Mapping

from annotation.outputs.types import Output, Parse
from metrics.cases.models import Cause

type CauseShares = dict[str, float]


def suggest_cause(output: Output, expected: Output | None) -> Cause:
    """For an in-scope query. `expected` is the correction, or an output that was judged correct."""
    if not isinstance(output, Parse):
        return Cause.UNSORTED
    if not isinstance(expected, Parse):
        return Cause.UNSORTED if output.slots else Cause.COVERAGE
    if not expected.intent:
        return Cause.NEW_REQUEST
    if not output.slots or expected.intent != output.intent:
        return Cause.COVERAGE
    if output == expected:
        return Cause.UNSORTED
    return Cause.COVERAGE if get_slot_values(output) < get_slot_values(expected) else Cause.SLOT


def get_slot_values(parse: Parse) -> set[tuple[str, str]]:
    return {(slot.name, slot.value) for slot in parse.slots}


def sum_by_cause(shares: Iterable[tuple[Cause, float]]) -> CauseShares:
    totals = dict.fromkeys(Cause.values, 0.0)
    for cause, share in shares:
        totals[cause] += share
    return totals


def get_cause_rows(shares_by_model: Mapping[str, CauseShares]) -> list[tuple[Cause, list[float]]]:
    """Return one row per cause with a share per model, the last model's largest first."""
    rows = [(cause, [shares[cause] for shares in shares_by_model.values()]) for cause in Cause]
    rows = [(cause, shares) for cause, shares in rows if any(shares) or cause != Cause.UNSORTED]
    return sorted(rows, key=lambda row: (row[0] == Cause.UNSORTED, -row[1][-1]))
