from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_third_release"),
        ("wakeups", "0005_second_release"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="Cue",
            new_name="LeaderEnding",
        ),
        migrations.RenameModel(
            old_name="Tally",
            new_name="PendingCount",
        ),
        migrations.AlterModelOptions(
            name="pendingcount",
            options={},
        ),
        migrations.AddField(
            model_name="heartbeat",
            name="role",
            field=models.CharField(
                choices=[("poller", "Poller"), ("dispatcher", "Dispatcher")],
                default="poller",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="firing",
            name="untold",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="Missed times that have not been alerted yet."
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="passwords",
            field=models.JSONField(editable=False, help_text="For its agent alone.", null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="run_tools",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="lead_in",
            field=models.CharField(
                help_text="Such as `remind me to`, if its request began so.",
                max_length=32,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="appliedtable",
            name="group",
            field=models.CharField(default="", help_text="As its file named it.", max_length=100),
        ),
    ]
