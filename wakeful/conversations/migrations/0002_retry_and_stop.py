from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="execution",
            name="last_attempt",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its wake-up was stopped while it ran."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="retried_at",
            field=models.DateTimeField(help_text="When a person last had it run again.", null=True),
        ),
    ]
