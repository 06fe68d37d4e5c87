import django.core.validators
import django.db.models.deletion
import django.utils.timezone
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
            name="Study",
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
                            ("tracking", "Tracking"),
                            ("release", "Release"),
                            ("preference", "Preference"),
                            ("rating", "Rating"),
                        ],
                        max_length=10,
                    ),
                ),
                ("model_names", models.JSONField()),
                ("scales", models.JSONField(default=list)),
                ("guidelines", models.TextField(blank=True, verbose_name="guidelines")),
                ("size", models.PositiveIntegerField(null=True)),
                ("seed", models.BigIntegerField()),
                ("since", models.DateField(null=True)),
                ("until", models.DateField(null=True)),
                ("round_sizes", models.JSONField()),
                ("rows", models.PositiveIntegerField()),
                ("differing", models.PositiveIntegerField()),
                ("parsed", models.JSONField()),
                ("missing", models.JSONField()),
                (
                    "raters",
                    models.PositiveSmallIntegerField(default=1, verbose_name="raters per item"),
                ),
                (
                    "everyone",
                    models.BooleanField(default=True, verbose_name="everyone is a member"),
                ),
                ("planned", models.JSONField(default=list)),
                ("needed", models.JSONField(default=list)),
                ("pace", models.FloatField(default=6)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("decided", models.BooleanField(default=False)),
                ("keep_going", models.BooleanField(default=False)),
                ("closed_at", models.DateTimeField(null=True)),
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
                    "first_try",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="second_tries",
                        to="studies.study",
                    ),
                ),
                (
                    "left_out",
                    models.ManyToManyField(
                        blank=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "log",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="studies",
                        to="logs.log",
                    ),
                ),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "study",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("query", models.TextField()),
                ("context", models.JSONField(default=list)),
                ("outputs", models.JSONField()),
                ("differs", models.BooleanField()),
                ("rows", models.JSONField()),
                ("traffic_weight", models.PositiveIntegerField()),
                ("diff_weights", models.JSONField()),
                ("round", models.PositiveSmallIntegerField()),
                ("excluded", models.BooleanField(default=False)),
                ("weight", models.PositiveIntegerField(default=1)),
                ("votes", models.PositiveIntegerField(default=0)),
                ("settled", models.BooleanField(default=False)),
                ("openings", models.PositiveSmallIntegerField(default=0)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("excluded", "excluded an item"),
                            ("included", "put an item back"),
                            ("left_out", "left out a person's judgements"),
                            ("counted", "counted a person's judgements again"),
                            ("raters", "set the raters per item"),
                            ("members", "changed the members"),
                            ("guidelines", "changed the guidelines"),
                            ("keep_going", "asked for the remaining rounds"),
                        ],
                        max_length=10,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="studies.item",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Judgement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("final", models.BooleanField(default=False)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("queue", "in the browser"),
                            ("imported", "imported"),
                            ("simulated", "simulated"),
                            ("carried", "carried from an earlier study"),
                        ],
                        default="queue",
                        max_length=10,
                    ),
                ),
                ("x_correct", models.BooleanField(null=True)),
                ("y_correct", models.BooleanField(null=True)),
                ("in_scope", models.BooleanField(null=True)),
                (
                    "preference",
                    models.CharField(
                        blank=True,
                        choices=[("good", "good"), ("same", "same"), ("bad", "bad")],
                        max_length=4,
                    ),
                ),
                ("both_bad", models.BooleanField(default=False)),
                ("ratings", models.JSONField(null=True)),
                ("sides", models.JSONField(null=True)),
                ("seconds", models.FloatField(null=True)),
                ("comment", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judgements",
                        to="studies.item",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judgements",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "withdrawn_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("final", False), ("withdrawn_at", None)),
                        fields=("item", "user"),
                        name="one_vote_per_person",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("final", True), ("withdrawn_at", None)),
                        fields=("item",),
                        name="one_final_judgement",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("in_scope__isnull", False), ("x_correct__isnull", False)),
                            ("preference__in", ["good", "same", "bad"]),
                            ("ratings__isnull", False),
                            _connector="OR",
                        ),
                        name="has_an_answer",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="study",
            constraint=models.CheckConstraint(
                condition=models.Q(("raters__gte", 1)), name="has_a_rater"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("openings__gt", 0)),
                fields=["study", "round", "-weight", "id"],
                name="queue_order",
            ),
        ),
    ]
