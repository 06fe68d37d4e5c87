import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("logs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BadCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("query", models.TextField()),
                ("context", models.JSONField(default=list)),
                ("output", models.JSONField()),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("coverage", "Not parsed, wrong intent or missed slot"),
                            ("slot", "Slot wrongly recognised or normalised"),
                            ("new_request", "New request"),
                            ("unsorted", "Cause not chosen yet"),
                        ],
                        default="unsorted",
                        max_length=12,
                    ),
                ),
                ("correction", models.JSONField(null=True)),
                ("note", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("fixed", "Fixed"), ("wont_fix", "Won’t fix")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("fixed_at", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "changed_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bad_cases",
                        to="logs.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "key"), name="one_bad_case")
                ],
            },
        ),
    ]
