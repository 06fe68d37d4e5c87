"""Upgrades the database and stored logs before a command, so that nobody has to run `migrate`."""

import sys
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection

from annotation.logs.models import Log
from evalsite.data_directory import lock_data_directory
lazy from annotation.logs.upgrade import upgrade_logs
lazy from evalsite.ops.schema import migrate_database

ADVISORY_LOCK_KEY = 0x6576616C  # any number that no other program on the database uses


def migrate_if_needed() -> None:
    with lock_data_directory(settings.HOME):
        if not _list_migration_files() <= _list_applied_migrations():
            if connection.vendor == "postgresql":  # other machines may be starting too
                connection.cursor().execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK_KEY])
            migrate_database(connection.alias)
            connection.close()
        if Log.objects.filter(needs_upgrade=True).exists():
            upgrade_logs(lambda log: print(f"Upgrading the log {log.name}", file=sys.stderr))


def _list_migration_files() -> set[tuple[str, str]]:
    """By file name. Django's own check imports every migration, at each command's start."""
    return {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path).glob("migrations/[0-9]*.py")
    }


def _list_applied_migrations() -> set[tuple[str, str]]:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())
