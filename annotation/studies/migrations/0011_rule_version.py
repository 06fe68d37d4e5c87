from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0010_index_items"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="rule_version",
            field=models.PositiveSmallIntegerField(default=1),
        ),
    ]
