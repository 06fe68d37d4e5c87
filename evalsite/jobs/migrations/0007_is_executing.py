from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0006_run_count"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="is_executing",
            field=models.BooleanField(default=False),
        ),
    ]
