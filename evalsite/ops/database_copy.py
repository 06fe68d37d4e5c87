"""Copies a site's rows between its database and an SQLite file, the form they take in a backup."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.migrations.recorder import MigrationRecorder

from evalsite.cli import PACKAGES
from evalsite.core.errors import InputError
from evalsite.ops.schema import list_known_migrations, migrate_database

LIVE = DEFAULT_DB_ALIAS
COPY = "copy"
BATCH_SIZE = 2000


def get_site_models() -> list[type[models.Model]]:
    """Evalsite's own models. Sessions, failed sign-ins and the task queue are excluded."""
    return [
        model
        for app in apps.get_app_configs()
        if app.name.startswith(PACKAGES)
        for model in app.get_models(include_auto_created=True)
        if not (model._meta.proxy or getattr(model, "exclude_from_backup", False))
    ]


def _get_backup_rows(model: type[models.Model], database: str) -> models.QuerySet[Any]:
    """A model limits its rows in a backup with a class method `get_backup_queryset`."""
    queryset = model._base_manager.using(database)
    if hasattr(model, "get_backup_queryset"):
        queryset = model.get_backup_queryset(queryset)
    return queryset


def is_site_empty() -> bool:
    return not any(model._base_manager.exists() for model in get_site_models())


def get_stored_file_names(database: str) -> set[str]:
    return {
        name
        for model in get_site_models()
        for field in model._meta.concrete_fields
        if isinstance(field, models.FileField)
        for name in _get_backup_rows(model, database).values_list(field.name, flat=True)
        if name
    }


@contextmanager
def open_sqlite_copy(path: Path) -> Iterator[None]:
    """Opens it as the database `COPY`, and migrates it to this version."""
    connections.settings[COPY] = connection.settings_dict | {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
    }
    try:
        app_labels = {model._meta.app_label for model in get_site_models()}
        applied = MigrationRecorder(connections[COPY]).applied_migrations()
        if any(app in app_labels for app, _ in applied.keys() - list_known_migrations()):
            raise InputError("A later version of Evalsite made this backup. Upgrade, then restore.")
        migrate_database(COPY)
        yield
    finally:
        connections[COPY].close()
        del connections[COPY], connections.settings[COPY]


@contextmanager
def open_snapshot_transaction() -> Iterator[None]:
    """A read-only transaction. `atomic` would take SQLite's write lock."""
    isolation = "" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
    connection.cursor().execute(f"BEGIN {isolation}")
    try:
        yield
    finally:
        connection.close()  # rolls back, even if an interrupt left a query in progress


def copy_rows(source: str, target: str) -> None:
    """Call it in a transaction on the target, where foreign keys are checked at the end.

    It writes SQL because `save` and `bulk_create` would stamp each row with the present time.
    """
    database = connections[target]
    quote = database.ops.quote_name
    with database.cursor() as cursor:
        for model in get_site_models():
            fields = [field for field in model._meta.local_concrete_fields if not field.generated]
            columns = ", ".join(quote(str(field.column)) for field in fields)
            placeholders = ", ".join(["%s"] * len(fields))
            insert = (
                f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
            )
            table = _get_backup_rows(model, source).order_by("pk")
            rows = table.values_list(*(field.attname for field in fields)).iterator(BATCH_SIZE)
            with closing(rows):  # type: ignore[type-var]  # before its connection, on an interrupt
                for batch in batched(rows, BATCH_SIZE, strict=False):
                    cursor.executemany(
                        insert, [_prepare_row(row, fields, database) for row in batch]
                    )
        for statement in database.ops.sequence_reset_sql(no_style(), get_site_models()):
            cursor.execute(statement)


def _prepare_row(row: tuple[Any, ...], fields: list[Any], database: Any) -> list[Any]:
    return [
        field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)
    ]
