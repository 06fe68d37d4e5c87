"""The bad case list: index entries joined with their triage, and grouped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from annotation.outputs.types import Output, OutputType
from annotation.studies.models import Item, Study
from metrics.cases.entries import CaseEntry, build_entries
from metrics.cases.errors import ItemError, ItemVerdict
from metrics.cases.index import get_case_index
from metrics.cases.models import BadCase, Cause, State
from metrics.cases.selectors import NO_TRIAGE, Triage, load_triage

DETAIL_BATCH_SIZE = 200


class Case(NamedTuple):
    entry: CaseEntry
    cause: Cause
    is_suggested: bool  # no engineer has chosen `cause`
    tags: Sequence[str]
    state: State
    is_broken_again: bool
    is_resolved: bool  # it should be declined, and now is


@dataclass(frozen=True, eq=False, slots=True)
class CaseGroup:
    tag: str  # empty for a group of similar queries
    cases: list[Case]
    share: float


@dataclass(frozen=True)
class CaseDetails:
    case: Case
    item: Item
    record: BadCase | None

    @property
    def wrong_outputs(self) -> list[tuple[str, Output]]:
        """Each distinct wrong output, with its model's name."""
        indexes = self.case.entry.verdict.wrong_indexes[: None if self.item.differs else 1]
        outputs = self.item.get_outputs()
        return [(self.item.study.model_names[index], outputs[index]) for index in indexes]


def get_cases(studies: Sequence[Study]) -> list[Case]:
    """`studies` have one project and output type and come latest first. Cases come by share."""
    if not studies:
        return []
    triage = load_triage(studies[0].log.project_id, studies[0].output_type)
    return [
        _build_case(entry, triage.get(entry.key, NO_TRIAGE)) for entry in get_case_index(studies)
    ]


def get_item_listing(item: Item, verdict: ItemVerdict, key: str) -> Case | None:
    """Return what the list shows for `item`, without building its study's index."""
    if not verdict.wrong_indexes:
        return None
    parses = item.get_outputs() if item.study.output_type == OutputType.PARSE else ()
    error = ItemError(item.pk, key, item.query, item.parsed, parses, verdict, share=0)
    [entry] = build_entries(item.study, [error])
    triage = load_triage(item.study.log.project_id, item.study.output_type, key=key)
    return _build_case(entry, triage.get(key, NO_TRIAGE))


def _build_case(entry: CaseEntry, triage: Triage) -> Case:
    in_scope = entry.verdict.in_scope
    is_resolved = entry.is_declined and triage.is_decline_a_fix(in_scope, entry.was_answered)
    is_broken_again = not is_resolved and _is_fixed_before(triage, entry.output_time)
    state = State.OPEN if is_broken_again else triage.state
    if is_resolved and state is State.OPEN:
        state = State.FIXED
    suggested_cause = (in_scope and triage.suggested_cause) or entry.suggested_cause
    tags = entry.verdict.tags if triage.tags is None else triage.tags
    cause = triage.cause or suggested_cause
    return Case(entry, cause, not triage.cause, tags, state, is_broken_again, is_resolved)


def _is_fixed_before(triage: Triage, time: datetime) -> bool:
    return triage.fixed_at is not None and triage.fixed_at < time


def sum_by_tag(cases: Iterable[Case]) -> dict[str, float]:
    """Return each tag's share of traffic, largest first. A case counts for each of its tags."""
    shares: defaultdict[str, float] = defaultdict(float)
    for case in cases:
        for tag in case.tags:
            shares[tag] += case.entry.share
    return dict(Counter(shares).most_common())


def group_cases(cases: Sequence[Case], output_type: str) -> list[CaseGroup]:
    """Group by the case's largest tag, or else by similar queries. Groups come by share."""
    tag_shares = {} if output_type == OutputType.PARSE else sum_by_tag(cases)
    members: defaultdict[tuple[str, int], list[Case]] = defaultdict(list)
    for case in cases:
        if tag_shares and case.tags:
            members[max(case.tags, key=tag_shares.__getitem__), 0].append(case)
        else:
            members["", case.entry.group_number].append(case)
    groups = [
        CaseGroup(key[0], members[key], sum([case.entry.share for case in members[key]]))
        for key in members
    ]
    return sorted(groups, key=_get_sort_key)


def _get_sort_key(group: CaseGroup) -> tuple[bool, float, str, bool]:
    """Ties do not depend on group numbers, which can differ between processes."""
    return not group.tag, -group.share, group.tag, not group.cases[0].entry.verdict.in_scope


def iter_details(project_id: int, cases: Iterable[Case]) -> Iterator[CaseDetails]:
    """Load the texts of `cases` in batches, omitting any whose study has been deleted."""
    for batch in batched(cases, DETAIL_BATCH_SIZE, strict=False):
        items = (
            Item.objects.select_related("study")
            .only("query", "context", "outputs", "differs", "study__model_names")
            .in_bulk([case.entry.item_id for case in batch])
        )
        stored = BadCase.objects.filter(project=project_id, key__in=[c.entry.key for c in batch])
        records = {record.key: record for record in stored.defer("query", "context", "output")}
        for case in batch:
            if item := items.get(case.entry.item_id):
                yield CaseDetails(case, item, records.get(case.entry.key))
