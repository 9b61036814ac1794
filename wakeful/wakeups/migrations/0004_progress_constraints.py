from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("wakeups", "0003_progress_data")]

    operations = [
        migrations.RemoveField(model_name="wakeup", name="replaced"),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("approve_by__isnull", False), ("status", "awaiting_approval")),
                    models.Q(
                        models.Q(("status", "awaiting_approval"), _negated=True),
                        ("approve_by", None),
                        ("proposal__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="awaiting_wakeup_has_a_deadline",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("pause", ""), ("status", "paused"), _negated=True),
                    models.Q(
                        ("ending", ""), ("status__in", ["cancelled", "failed"]), _negated=True
                    ),
                ),
                name="stopped_wakeup_says_why",
            ),
        ),
    ]
