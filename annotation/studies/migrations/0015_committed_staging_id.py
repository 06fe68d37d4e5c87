from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0014_unindex_withdrawn_by"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="committed_staging_id",
            field=models.UUIDField(null=True),
        ),
    ]
