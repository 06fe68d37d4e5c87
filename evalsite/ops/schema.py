"""Brings a database's schema up to date.

An empty database gets its tables from the models, in a tenth of the time that replaying every
migration takes. So a data migration may convert rows, but must not create any that a site needs.
"""

from django.apps import apps
from django.core.management import call_command
from django.db import connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def migrate_database(alias: str) -> None:
    recorder = MigrationRecorder(connections[alias])
    if not recorder.has_table():
        _create_schema(recorder)
    elif not list_known_migrations() <= recorder.applied_migrations().keys():
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def list_known_migrations() -> set[tuple[str, str]]:
    """The app label and name of each migration, including those that a squashed one replaces."""
    migrations = MigrationLoader(None).disk_migrations
    return set(migrations).union(*(migration.replaces for migration in migrations.values()))


def _create_schema(recorder: MigrationRecorder) -> None:
    """Creates every table and records every migration as applied, in one transaction."""
    with recorder.connection.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            if model._meta.can_migrate(recorder.connection):
                editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app, name=name) for app, name in sorted(list_known_migrations())
        )
