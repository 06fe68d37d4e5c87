from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0009_name_validator"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(excluded=True), fields=["study"], name="excluded_items"
            ),
        ),
    ]
