"""Reads a study's judgements."""

from collections.abc import Callable, Collection
from copy import copy
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.db.models import Case, QuerySet, StringAgg, TextField, Value, When
from django.db.models.functions import Cast, Concat

from annotation.studies.models import Item, Judgement, SampledRow, Study
from annotation.studies.questions.answers import Answers, decode_answers


def get_deciding_answers[T](votes: tuple[T, ...], final: T | None) -> tuple[T, ...]:
    """Return the answers whose mean is an item's value: a final judgement overrules the votes."""
    return votes if final is None else (final,)


class ItemAnswers(NamedTuple):
    votes: tuple[Answers, ...] = ()
    user_ids: tuple[int, ...] = ()  # the author of each vote, in ascending order
    final: Answers | None = None
    sources: tuple[tuple[str, bool], ...] = ()  # each judgement's source, and whether it is final

    @property
    def deciding(self) -> tuple[Answers, ...]:
        return get_deciding_answers(self.votes, self.final)


def fetch_consistent_rows(
    study: Study, build_query: Callable[[Study], QuerySet[Any, Any]]
) -> list[Any]:
    """Run `build_query(study)`, a query on `current_in`, so that it reads no part of a bulk write.

    It is run again if a bulk write was committed after `study` was loaded.
    """
    stored = Study._base_manager.filter(pk=study.pk).order_by()
    while True:
        rows = list(build_query(study))
        if not stored.exclude(committed_staging_id=study.committed_staging_id).exists():
            return rows
        study = copy(study)
        study.refresh_from_db(fields=["stale_since", "committed_staging_id"])


def get_counted_answers(
    study: Study, item_ids: Collection[int] | None = None
) -> dict[int, ItemAnswers]:
    """Return the counted answers by item id. Unjudged and excluded items are absent."""
    rows = fetch_consistent_rows(study, partial(_group_counted_judgements, item_ids=item_ids))
    return {item_id: _decode_item_answers(lines) for item_id, lines in rows}


def _group_counted_judgements(study: Study, item_ids: Collection[int] | None) -> QuerySet[Any, Any]:
    """One row per item, so that Python decodes each distinct set of judgements once."""
    judgements = Judgement.objects.counted(study)
    if item_ids is not None:
        judgements = judgements.filter(item__in=item_ids)
    tab = Value("\t")
    role = Case(When(final=True, then=Value("final")), default=Value("vote"))
    line = Concat(
        Cast("user", TextField()),
        tab,
        role,
        tab,
        "source",
        tab,
        "answers",
        output_field=TextField(),
    )
    return judgements.values_list("item__pk").annotate(lines=StringAgg(line, Value("\n")))


@lru_cache(maxsize=32_768)  # after a save, all but one item have the same lines as before
def _decode_item_answers(lines: str) -> ItemAnswers:
    """Canonical JSON escapes tabs and line breaks, so they can be separators."""
    votes, final, sources = {}, None, []
    for line in lines.split("\n"):
        user_id, role, source, answers = line.split("\t")
        sources.append((source, role == "final"))
        if role == "final":
            final = decode_answers(answers)
        else:
            votes[int(user_id)] = decode_answers(answers)
    user_ids = tuple(sorted(votes))
    return ItemAnswers(tuple([votes[pk] for pk in user_ids]), user_ids, final, tuple(sources))


def get_final_judgement(item: Item) -> Judgement | None:
    return Judgement.objects.current().filter(item=item, final=True).first()


def get_item_ids_by_row(study: Study) -> dict[int, int]:
    return dict(SampledRow.objects.filter(item__study=study).values_list("row_number", "item"))
