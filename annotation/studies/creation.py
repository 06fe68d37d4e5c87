"""Stores new studies, all or none, without holding the write lock for long.

A study is hidden while its items are inserted in batches, and one short transaction publishes it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.studies.counters import recount_study, set_weight
from annotation.studies.deletion import purge_study
from annotation.studies.locking import StudyUnavailableError, lock_study
from annotation.studies.models import Item, Question, SampledRow, Study
from annotation.studies.planning import DEFAULT_SIZE, Plan, StudyOptions, get_setup, open_plans
from annotation.studies.reuse.copying import apply_reuse, get_shared_item_ids
from annotation.studies.sampling import DrawnItem, clear_content
from annotation.studies.selectors import get_item_ids_by_row
from annotation.studies.sql import insert_instances, insert_rows
from annotation.studies.staging import publish_staged
from evalsite.accounts.models import User
from evalsite.core.batches import (
    BATCH_SIZE,
    iterate_write_batches,
    throttle_writes,
    update_statistics,
)
from evalsite.core.errors import InputError
from evalsite.core.hiding import create_hidden_name

MAX_BATCH_SIZE = 4 * 2**20  # bytes of content, plus ITEM_OVERHEAD per item
ITEM_OVERHEAD = 8 * 2**10
UNCOUNTED = 2**31  # keeps the first round current until the study is counted
ROW_BATCH_SIZE = 10_000
ROW_FIELDS = ("item", "row_number", "traffic_rank", "difference_rank")


def create_studies(name: str, *, log: Log, user: User | None = None, **options: Any) -> list[Study]:
    """Create one study, or one per candidate. `options` are the fields of `StudyOptions`."""
    with open_plans(log, StudyOptions(**options)) as plans:
        return store_plans(plans, name, user)


def create_study(name: str, *, log: Log, user: User | None = None, **options: Any) -> Study:
    """Return the first of `create_studies`."""
    return create_studies(name, log=log, user=user, **options)[0]


def store_plans(plans: Sequence[Plan], name: str, user: User | None) -> list[Study]:
    studies = [plan.study for plan in plans]
    names = _get_names(name, studies)
    # Reuse reads only published judgements, and must not copy part of an interrupted import.
    sources = Study.objects.filter(log__project=studies[0].log.project_id)
    for stale in sources.exclude(stale_since=None):
        with suppress(StudyUnavailableError):
            publish_staged(stale)
    try:
        for plan in plans:
            plan.study.created_by = user
            _store_hidden(plan)
        with transaction.atomic():
            for study, study_name in zip(studies, names, strict=True):
                with lock_study(study):
                    study.name, study.hidden_at = study_name, None
                    study.save(update_fields=["name", "hidden_at"])
    except BaseException as error:
        for study in studies:
            if study.pk:
                purge_study(study)
        if isinstance(error, IntegrityError | StudyUnavailableError):
            _get_names(name, studies)  # raises InputError if another request took a name
            raise InputError(_("The log was deleted while the study was created.")) from error
        raise
    return studies


def enlarge_study(study: Study, user: User, size: int | None = None) -> Study:
    """Create a second try: more rows along the same random order, with the judgements so far."""
    if study.size is None or study.size >= study.row_count:
        raise InputError(_("The study already has every row of its log."))
    size = size or max(2 * study.size, DEFAULT_SIZE)
    if size <= study.size:
        raise InputError(_("The new size must be over %(size)d.") % {"size": study.size})
    name = f"{study.name[:88]}-{size}"
    if existing := study.children.filter(name=name).first():
        return existing
    options = replace(
        StudyOptions(**get_setup(study)),
        size=size,
        seed=study.seed,
        since=study.since,
        until=study.until,
    )
    with open_plans(study.log, options, study.candidate_count) as (plan,):
        plan.study.parent, plan.study.candidate_group = study, study.candidate_group
        _link_parent_items(plan, study)
        return store_plans([plan], name, user)[0]


def _link_parent_items(plan: Plan, parent: Study) -> None:
    item_ids = get_item_ids_by_row(parent)
    excluded_ids = set(parent.items.filter(excluded=True).values_list("pk", flat=True))
    for drawn in plan.sample.items:
        parent_ids = (item_ids[number] for number, *_ranks in drawn.rows if number in item_ids)
        drawn.item.parent_item_id = next(parent_ids, None)
        drawn.item.excluded = drawn.item.parent_item_id in excluded_ids


def _get_names(name: str, studies: Sequence[Study]) -> list[str]:
    """Several candidates' studies are NAME-1, NAME-2…, so that annotators see no model's name."""
    names = [name]
    if len(studies) > 1:
        names = [f"{name}-{number}" for number in range(1, len(studies) + 1)]
    for study_name in names:
        Study.validate_new_name(study_name)
    return names


def _store_hidden(plan: Plan) -> None:
    study = plan.study
    study.name, study.hidden_at = create_hidden_name(), timezone.now()
    study.remaining_counts = [UNCOUNTED] * study.round_count
    with transaction.atomic():
        study.save()
        study.members.set(plan.members)
        if study.parent:
            study.excluded_raters.set(study.parent.excluded_raters.all())
        for question in plan.questions:
            question.study = study
        Question.objects.bulk_create(plan.questions)
    del study.questionnaire  # reloaded with the questions' ids
    for batch in throttle_writes(_batch_by_size(plan.sample.items)):
        items = [plan.sample.load_content(drawn) for drawn in batch]
        for item in items:
            item.study = study
            set_weight(study, item, current_round=1)
        with transaction.atomic():
            insert_instances(Item, items)
        for item in items:
            clear_content(item)
    rows = ((drawn.item.pk, *row) for drawn in plan.sample.items for row in drawn.rows)
    for row_batch in iterate_write_batches(rows, ROW_BATCH_SIZE):
        with transaction.atomic():
            insert_rows(SampledRow, ROW_FIELDS, row_batch)
    if len(plan.sample.items) >= BATCH_SIZE:
        update_statistics(Item, SampledRow)
    apply_reuse(study, get_shared_item_ids(study))
    recount_study(study)


def _batch_by_size(items: Sequence[DrawnItem]) -> Iterator[list[DrawnItem]]:
    batch, size = [], 0
    for drawn in items:
        batch.append(drawn)
        size += drawn.content_span[1] + ITEM_OVERHEAD
        if size >= MAX_BATCH_SIZE or drawn is items[-1]:
            yield batch
            batch, size = [], 0
