"""Ranks the candidates that a log's studies compared with a baseline."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from annotation.logs.models import Log
from annotation.studies.models import Study
from metrics.reports.codec import encode_figure
from metrics.reports.stored_reports import load_report
from metrics.results.decision import get_latest_analysis, has_excess_failures
from metrics.stats.estimates import Estimate, has_dropped
from metrics.stats.verdict import Decision


@dataclass(frozen=True)
class LeaderboardEntry:
    study: Study
    decision: Decision
    net: Estimate | None  # None until the first round is complete
    has_excess_failures: bool

    @property
    def model(self) -> str:
        return str(self.study.model_names[1])

    @property
    def diff_ratio(self) -> float:
        return self.study.differing_count / self.study.row_count

    @property
    def gain(self) -> Estimate | None:
        """Good minus bad as a share of all rows.

        Net GSB counts only differing rows, so it cannot rank candidates with unequal diff ratios.
        """
        if not self.diff_ratio:
            return Estimate(0, 0, 0)
        return self.net.scale(self.diff_ratio) if self.net else None

    def is_tied_with(self, other: LeaderboardEntry) -> bool:
        """Treats the two as independent. They share rows, so this errs towards a tie."""
        gain, other_gain = self.gain, other.gain
        if gain is None or other_gain is None:
            return False
        return not has_dropped(gain, other_gain) and not has_dropped(other_gain, gain)


class Baseline(NamedTuple):
    """A model, and the rows and guidelines with which candidates were compared with it."""

    model: str
    where: frozendict[str, str]
    since: date | None
    until: date | None
    guidelines: str  # with whitespace collapsed, as for reuse; empty for the defaults

    @property
    def is_partial(self) -> bool:
        return bool(self.where or self.since or self.until)


@dataclass(frozen=True)
class Ranking:
    baseline: Baseline
    entries: list[LeaderboardEntry]  # best first

    def get_ties(self, entry: LeaderboardEntry) -> list[LeaderboardEntry]:
        return [other for other in self.entries if other is not entry and entry.is_tied_with(other)]


def build_leaderboard(log: Log) -> list[Ranking]:
    """One ranking per baseline: those on the whole log first, then by number of candidates."""
    entries = defaultdict(list)
    for study in _get_latest_studies(log):
        entries[_get_baseline(study)].append(_build_entry(study))
    rankings = [Ranking(key, sorted(group, key=_get_sort_key)) for key, group in entries.items()]
    return sorted(
        rankings,
        key=lambda r: (
            r.baseline.is_partial,
            -len(r.entries),
            r.baseline.model,
            r.baseline.guidelines,
        ),
    )


def serialize_leaderboard(rankings: list[Ranking]) -> list[dict[str, Any]]:
    return [
        {
            "model": entry.model,
            "baseline": ranking.baseline.model,
            "study": entry.study.name,
            "decision": entry.decision.value,
            "net": encode_figure(entry.net),
            "gain": encode_figure(entry.gain),
            "diff_ratio": entry.diff_ratio,
            "complete": entry.study.is_complete,
            "excess_failures": entry.has_excess_failures,
            "where": dict(ranking.baseline.where),
            "since": encode_figure(ranking.baseline.since),
            "until": encode_figure(ranking.baseline.until),
            "guidelines": ranking.baseline.guidelines,
            "tied_with": [other.model for other in ranking.get_ties(entry)],
        }
        for ranking in rankings
        for entry in ranking.entries
    ]


def _build_entry(study: Study) -> LeaderboardEntry:
    """A signed-off study gives the figures that were signed."""
    sign_off = getattr(study, "sign_off", None)
    if sign_off and (signed := load_report(sign_off.report).comparison):
        net = signed.latest.net if study.completed_round_count else None
        return LeaderboardEntry(study, signed.decision, net, signed.has_excess_failures)
    if analysis := get_latest_analysis(study):
        return LeaderboardEntry(study, analysis.decision, analysis.net, has_excess_failures(study))
    return LeaderboardEntry(study, Decision.UNDECIDED, None, has_excess_failures(study))


def _get_latest_studies(log: Log) -> Iterator[Study]:
    """Of the studies that ask the same about one candidate, the newest that has a verdict."""
    groups = defaultdict(list)
    for study in log.studies.comparisons().select_related("sign_off"):
        groups[_get_baseline(study), study.model_names[1], study.measures_correctness].append(study)
    for studies in groups.values():
        yield max(
            studies, key=lambda s: (s.completed_round_count > 0, not s.archived, s.created_at)
        )


def _get_baseline(study: Study) -> Baseline:
    guidelines, where = " ".join(study.guidelines.split()), frozendict(study.where)
    return Baseline(study.model_names[0], where, study.since, study.until, guidelines)


def _get_sort_key(entry: LeaderboardEntry) -> tuple[bool, bool, float, str]:
    """The gain of a candidate with excess failures omits them, so it ranks below the others."""
    gain = entry.gain
    return (
        gain is None,
        entry.has_excess_failures,
        -gain.value if gain else 0,
        entry.model,
    )
