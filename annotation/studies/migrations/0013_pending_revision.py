from typing import Any

from django.db import migrations, models


def keep_pending_changes(apps: Any, schema_editor: Any) -> None:
    items = apps.get_model("studies", "Item").objects.using(schema_editor.connection.alias)
    items.filter(reuse_pending=True).update(pending_revision=0)


class Migration(migrations.Migration):
    dependencies = [("studies", "0012_rater_reuse_cutoff")]

    operations = [
        migrations.AddField("item", "pending_revision", models.PositiveIntegerField(null=True)),
        migrations.RunPython(keep_pending_changes),
        migrations.RemoveIndex("item", "reuse_pending"),
        migrations.RemoveField("item", "reuse_pending"),
        migrations.AddIndex(
            "item",
            models.Index(
                fields=["study"],
                condition=models.Q(pending_revision__isnull=False),
                name="reuse_pending",
            ),
        ),
    ]
