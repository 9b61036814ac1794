from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0003_second_release"),
    ]

    operations = [
        migrations.AddField(
            model_name="notification",
            name="is_of_a_change",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Those that wait together are sent as one.",
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["conversation_id"], name="notification_to_erase"),
        ),
    ]
