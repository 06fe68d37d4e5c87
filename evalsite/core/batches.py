"""Bulk writes as many short transactions, so that other writers get the lock between them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet

BATCH_SIZE = 1000
PAUSE_SECONDS = 0.04  # enough for a waiting save to take SQLite's write lock and commit
MAX_CONTINUOUS_WRITE_SECONDS = 0.2


def iterate_write_batches[T](values: Iterable[T], size: int) -> Iterator[Sequence[T]]:
    """Batch `values` for one transaction each."""
    return throttle_writes(batched(values, size, strict=False))


def throttle_writes[T](batches: Iterable[T]) -> Iterator[T]:
    """Pause between `batches`, or their transactions would starve SQLite's other writers."""
    resumed_at = time.monotonic()
    for batch in batches:
        is_due = time.monotonic() - resumed_at > MAX_CONTINUOUS_WRITE_SECONDS
        if is_due and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(PAUSE_SECONDS)
            resumed_at = time.monotonic()
        yield batch


def delete_in_batches(queryset: QuerySet[Any]) -> None:
    primary_keys = list(queryset.order_by().values_list("pk", flat=True))
    for batch in iterate_write_batches(primary_keys, BATCH_SIZE):
        queryset.model._base_manager.filter(pk__in=batch).delete()


def update_statistics(*models: type[Model]) -> None:
    """Call this after a bulk insert. It blocks no writer.

    Until autovacuum does the same, PostgreSQL takes the new rows for a handful, and may sort a
    whole study to find its next item.
    """
    if connection.vendor == "postgresql":
        tables = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in models)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {tables}")
