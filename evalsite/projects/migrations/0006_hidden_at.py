from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0005_name_validator"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="hidden_at",
            field=models.DateTimeField(null=True),
        ),
    ]
