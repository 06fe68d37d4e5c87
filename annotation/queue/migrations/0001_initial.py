import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sides", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("held", "Held"), ("judged", "Judged"), ("skipped", "Skipped")],
                        default="held",
                        max_length=7,
                    ),
                ),
                ("changed_at", models.DateTimeField()),
                ("flagged", models.BooleanField(default=False)),
                ("comment", models.TextField(blank=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="studies.item",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="studies.study",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["study", "user", "changed_at"], name="latest_first")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("item", "user"), name="one_assignment")
                ],
            },
        ),
    ]
