import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w([\\w .+()-]*[\\w+)])?\\Z",
                                "A name starts with a letter or digit, and holds only those, spaces and . _ - + ( )",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "mask_personal_data",
                    models.BooleanField(
                        default=True, verbose_name="mask personal data for annotators"
                    ),
                ),
                (
                    "large_change",
                    models.FloatField(default=0.1, verbose_name="diff ratio of a large change"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "project",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w([\\w .+()-]*[\\w+)])?\\Z",
                                "A name starts with a letter or digit, and holds only those, spaces and . _ - + ( )",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("traffic", "Live traffic"),
                            ("test_set", "Test set"),
                            ("replay", "Replay"),
                        ],
                        default="traffic",
                        max_length=10,
                    ),
                ),
                ("file", models.FileField(blank=True, upload_to="")),
                ("table", models.FileField(upload_to="")),
                ("checksum", models.CharField(max_length=64)),
                ("rows", models.PositiveIntegerField()),
                ("model_names", models.JSONField(default=list)),
                ("score_names", models.JSONField(default=list)),
                ("threshold", models.FloatField(null=True)),
                ("reply_models", models.JSONField(default=list)),
                ("mapping", models.JSONField(default=dict)),
                ("layout", models.CharField(blank=True, max_length=64)),
                ("format", models.CharField(blank=True, max_length=50)),
                ("notes", models.JSONField(default=list)),
                ("summary", models.JSONField(null=True)),
                ("period_start", models.DateTimeField()),
                ("period_end", models.DateTimeField()),
                ("archived", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="logs",
                        to="logs.project",
                    ),
                ),
            ],
            options={
                "verbose_name": "log",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file", models.FileField(upload_to="")),
                ("name", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "main",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="joined",
                        to="logs.upload",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("meaning", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="intents",
                        to="logs.project",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "name"), name="one_intent_name")
                ],
            },
        ),
    ]
