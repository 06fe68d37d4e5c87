"""Every write to a study holds its row lock, so that its counters stay consistent."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.studies.models import Study
from evalsite.core.errors import InputError
from evalsite.core.prepared import PreparedQuery


class StudyUnavailableError(InputError):
    """The study is signed off or deleted."""


def validate_open(study: Study) -> None:
    if study.closed_at:
        raise StudyUnavailableError(_("The study is signed off, so it can no longer change."))


@PreparedQuery
def get_study_for_update(study_id: int) -> QuerySet[Study]:
    return Study._base_manager.filter(pk=study_id).order_by().select_for_update(no_key=True)


@contextmanager
def lock_study(study: Study) -> Iterator[None]:
    """Start a transaction, and lock and reload `study` in it."""
    with transaction.atomic():
        stored = get_study_for_update(study.pk)
        # A study that is being created is hidden too, but since the time that its creator has.
        if stored is None or stored.hidden_at not in (None, study.hidden_at):
            raise StudyUnavailableError(_("The study was deleted."))
        for field in Study._meta.concrete_fields:
            setattr(study, field.attname, getattr(stored, field.attname))
        validate_open(study)
        yield
