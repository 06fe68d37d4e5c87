"""Plain SQL for the writes where building it with the ORM takes longer than running it."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import batched
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, JSONField, Model

MAX_IDS_PER_QUERY = 5000
ROWS_PER_STATEMENT = 100
NATIVE_TYPES = frozenset([bool, int, float, str])


def insert_rows(
    model: type[Model], names: tuple[str, ...], rows: Iterable[Sequence[Any]]
) -> list[int]:
    """Insert database values, given in the order of the fields `names`. Returns the new ids."""
    placeholders = f"({', '.join(['%s'] * len(names))})"
    columns = ", ".join(f'"{field.column}"' for field in _get_fields(model, names))
    insert = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES'
    ids: list[int] = []
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        for batch in batched(rows, ROWS_PER_STATEMENT, strict=False):
            sql = f"{insert} {', '.join([placeholders] * len(batch))} RETURNING id"
            cursor.execute(sql, [value for row in batch for value in row])
            ids += sorted(pk for (pk,) in cursor.fetchall())  # ids ascend in insertion order
    return ids


def insert_instances[M: Model](model: type[M], instances: Sequence[M]) -> None:
    """Equivalent to `bulk_create` for a model without `auto_now` fields or database defaults."""
    connection, names = connections[DEFAULT_DB_ALIAS], _get_field_names(model)
    fields = _get_fields(model, names)
    rows = (_get_values(instance, fields, connection) for instance in instances)
    for instance, pk in zip(instances, insert_rows(model, names, rows), strict=True):
        instance.pk = pk
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


def update_row(instance: Model, names: tuple[str, ...]) -> None:
    """Equivalent to `instance.save(update_fields=names)`."""
    connection, fields = connections[DEFAULT_DB_ALIAS], _get_fields(type(instance), names)
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(
            f'UPDATE "{instance._meta.db_table}" SET {assignments} WHERE id = %s',
            [*_get_values(instance, fields, connection), instance.pk],
        )


def _get_values(
    instance: Model, fields: Sequence[Field[Any, Any]], connection: BaseDatabaseWrapper
) -> list[Any]:
    values = []
    for field in fields:
        value = getattr(instance, field.attname)
        is_native = type(value) in NATIVE_TYPES and not isinstance(field, JSONField)
        is_ready = value is None or is_native
        values.append(value if is_ready else field.get_db_prep_save(value, connection))
    return values


@cache
def _get_field_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.name for field in model._meta.concrete_fields if not field.primary_key)


@cache
def _get_fields(model: type[Model], names: tuple[str, ...]) -> list[Field[Any, Any]]:
    fields = {field.name: field for field in model._meta.concrete_fields}
    return [fields[name] for name in names]
