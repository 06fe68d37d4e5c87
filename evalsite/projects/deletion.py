"""Deleting a project or one of its objects, after listing all that is deleted with it.

A model refuses deletion, direct or by cascade, with a method `get_deletion_error() -> str`.
Only the deletion of a whole project overrides that.

Deletion is all-or-nothing: one short transaction calls `hide()` on each row that has that method,
and the rest is then deleted in batches, by the worker if the request is interrupted.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.contrib import messages
from django.db import transaction
from django.db.models import DO_NOTHING, Field, ManyToOneRel, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from evalsite.core.batches import BATCH_SIZE, delete_in_batches
from evalsite.core.errors import InputError
from evalsite.core.hiding import Hideable
from evalsite.core.names import Named
from evalsite.projects.models import Project

MAX_LISTED_NAMES = 20
MAX_INSPECTED_COUNT = 5000  # the page does not count the dependents of more rows than this
HIDDEN_TIMEOUT = timedelta(hours=2)  # exceeds the time to create or delete any study


@dataclass(frozen=True)
class ObjectGroup:
    label: str
    count: int
    names: list[str]
    note: str  # the model's `deletion_note`, on derived data that is deleted with it


class CascadeInspector:
    """Replaces Django's collector for the `on_delete` handlers, but loads no rows."""

    def __init__(self, instance: Model, *, is_partial: bool = False) -> None:
        self.is_partial = is_partial
        self.uninspected: set[type[Model]] = set()
        self.deleted: dict[type[Model], QuerySet[Any]] = {}
        self.unlinked: dict[type[Model], QuerySet[Any]] = {}
        self.field_updates: list[tuple[Field[Any, Any], Any, QuerySet[Any]]] = []
        self._path: list[Field[Any, Any]] = []
        self.collect(type(instance)._base_manager.filter(pk=instance.pk))

    def collect(self, queryset: QuerySet[Any], **options: Any) -> None:
        _add_rows(self.deleted, queryset)
        if self.is_partial and queryset.order_by()[MAX_INSPECTED_COUNT:].exists():
            self.uninspected.add(queryset.model)
            return
        for relation in queryset.model._meta.get_fields(include_hidden=True):
            if isinstance(relation, ManyToOneRel) and relation.field not in self._path:
                field, manager = relation.field, relation.field.model._base_manager
                dependents = manager.filter(**{f"{field.name}__in": queryset})
                on_delete = relation.on_delete
                if on_delete and on_delete is not DO_NOTHING and dependents.exists():
                    self._path.append(field)
                    on_delete(self, field, dependents, queryset.db)
                    self._path.pop()

    def add_field_update(self, field: Field[Any, Any], value: Any, queryset: QuerySet[Any]) -> None:
        _add_rows(self.unlinked, queryset)
        self.field_updates.append((field, value, queryset))

    def get_errors(self, *, lock: bool = False) -> list[str]:
        if Project in self.deleted:
            return []
        rows = self.get_rows_with_method("get_deletion_error", lock=lock)
        return [error for row in rows if (error := row.get_deletion_error())]

    def get_rows_with_method(self, name: str, *, lock: bool = False) -> Iterator[Any]:
        for model, queryset in self.deleted.items():
            if hasattr(model, name):
                rows = model._default_manager.filter(pk__in=queryset)
                yield from rows.select_for_update() if lock else rows


def _add_rows(querysets: dict[type[Model], QuerySet[Any]], queryset: QuerySet[Any]) -> None:
    model = queryset.model
    querysets[model] = querysets[model] | queryset if model in querysets else queryset


def delete_instance(instance: Model) -> None:
    """Delete in short transactions, so that a large cascade does not block other writers."""
    cascade = CascadeInspector(instance)
    with transaction.atomic():
        if errors := cascade.get_errors(lock=True):
            raise InputError(" ".join(errors))
        for row in cascade.get_rows_with_method("hide"):
            row.hide()
        for field, value, queryset in cascade.field_updates:
            if hasattr(field.related_model, "hide"):  # no remaining page may link to a hidden row
                queryset.update(**{field.name: value})
    delete_cascade_in_batches(instance)


def purge_hidden_rows() -> None:
    """Deletes what an interrupted creation or deletion left. The worker calls this periodically."""
    for model in apps.get_models():
        if issubclass(model, Hideable):
            for row in model._base_manager.filter(hidden_at__lt=timezone.now() - HIDDEN_TIMEOUT):
                delete_cascade_in_batches(row)


def delete_cascade_in_batches(instance: Model) -> None:
    # Dependents come after their parents, so in reverse each batch has no large cascade left.
    for queryset in reversed(CascadeInspector(instance).deleted.values()):
        if queryset.count() > BATCH_SIZE:
            delete_in_batches(queryset)
    type(instance)._base_manager.filter(pk=instance.pk).delete()


def confirm_deletion[M: Model](
    request: HttpRequest,
    instance: M,
    *,
    success_url: str,
    delete: Callable[[M], None] = delete_instance,
) -> HttpResponse:
    """GET lists what deleting `instance` affects, and POST deletes it."""
    errors = []
    if request.method == "POST":
        name = str(instance)
        try:
            delete(instance)
        except InputError as error:
            errors = [str(error)]
        else:
            messages.success(request, _("“%s” was deleted.") % name)
            return redirect(success_url)
    cascade = CascadeInspector(instance, is_partial=True)
    deleted, model = cascade.deleted, type(instance)
    remaining = [
        queryset.exclude(pk__in=deleted.get(queryset.model, []))
        for queryset in cascade.unlinked.values()
    ]
    dependents = deleted | {model: deleted[model].exclude(pk=instance.pk)}
    context = {
        "instance": instance,
        "cancel_url": getattr(instance, "get_absolute_url", success_url),
        "errors": errors or cascade.get_errors(),
        "deleted": _describe_groups(dependents.values(), cascade.uninspected),
        "unlinked": _describe_groups(remaining),
    }
    return render(request, "projects/confirm_deletion.html", context)


def _describe_groups(
    querysets: Iterable[QuerySet[Any]], uninspected: Container[type[Model]] = ()
) -> list[ObjectGroup]:
    groups = []
    for queryset in querysets:
        model = queryset.model
        if not model._meta.auto_created and (count := queryset.count()):
            names = []
            if issubclass(model, Named):
                names = list(
                    queryset.order_by("name").values_list("name", flat=True)[:MAX_LISTED_NAMES]
                )
            label, note = model._meta.verbose_name_plural, getattr(model, "deletion_note", "")
            if model in uninspected:
                note = _("With all that belongs to them, which is too much to count here.")
            groups.append(ObjectGroup(str(label), count, names, str(note)))
    return sorted(groups, key=lambda group: (not group.names, group.label))
