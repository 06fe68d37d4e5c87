from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_move_job_functions"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="run_count",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
