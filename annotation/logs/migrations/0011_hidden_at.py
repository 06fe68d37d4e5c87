from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("logs", "0010_name_validator"),
    ]

    operations = [
        migrations.AddField(
            model_name="log",
            name="hidden_at",
            field=models.DateTimeField(null=True),
        ),
    ]
