import json

from tests.support.site import Site

# Constraints are compared without their names, which keep a renamed table's first name.
DESCRIBE_DATABASE = """
import json
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
inspector, cursor = connection.introspection, connection.cursor()
facts = [["migration", *key] for key in MigrationRecorder(connection).applied_migrations()]
# Django's own migration of this unused table gives it a wider id than its model has.
for table in set(inspector.table_names()) - {"auth_group_permissions"}:
    for column in inspector.get_table_description(cursor, table):
        facts.append([table, column.name, column.type_code, column.null_ok, column.default])
    for constraint in inspector.get_constraints(cursor, table).values():
        keys = "columns", "primary_key", "unique", "foreign_key", "check", "index"
        facts.append([table, *map(constraint.get, keys)])
print(json.dumps(sorted(map(str, facts))))
"""


def test_a_schema_created_from_the_models_equals_a_migrated_one():
    with Site(serve=False) as created, Site(serve=False) as migrated:
        migrated.run_command("migrate")
        expected = json.loads(migrated.run_python(DESCRIBE_DATABASE))
        assert json.loads(created.run_python(DESCRIBE_DATABASE)) == expected


def test_a_new_migration_is_applied_before_a_command():
    with Site(serve=False) as site:
        site.run_command("clearsessions")
        site.run_command("migrate", "sessions", "zero")
        assert site.run_python("print(Session.objects.count())") == "0"
