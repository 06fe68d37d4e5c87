from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("replay", "0008_name_validator"),
    ]

    operations = [
        migrations.AddField(
            model_name="replay",
            name="hidden_at",
            field=models.DateTimeField(null=True),
        ),
    ]
