from django.db import migrations, models

import wakeful.db.ids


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
        migrations.AddField(
            model_name="wakeup",
            name="allow",
            field=models.JSONField(
                help_text="Permission rules that an operator gave it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="from_outside",
            field=models.BooleanField(
                db_default=False, default=False, help_text="A stranger's text has led to it."
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="origin",
            field=models.JSONField(
                help_text="Its folder, branch and commit when it was set.", null=True
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="pass_env",
            field=models.JSONField(null=True, verbose_name="variables passed"),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="worktree",
            field=models.CharField(
                choices=[("auto", "Auto"), ("always", "Always"), ("never", "Never")],
                db_default="auto",
                default="auto",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="follow_zone",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="locked",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("look_at__isnull", False), ("rule_type", "once")),
                fields=["look_at"],
                name="wakeup_poll_single",
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="checked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="findings",
            field=models.JSONField(null=True),
        ),
        migrations.CreateModel(
            name="Downtime",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("began_at", models.DateTimeField(unique=True)),
                ("ended_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "ordering": ["began_at"],
            },
        ),
        migrations.AddField(
            model_name="firing",
            name="needs_a_look",
            field=models.BooleanField(
                db_default=False, default=False, help_text="A miss that nobody has dealt with."
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("needs_a_look", True)),
                fields=["wakeup"],
                name="firing_in_inbox",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(
                    ("status", "awaiting_approval"),
                    ("findings__isnull", False),
                    ("streak__gt", 0),
                    ("failures__gt", 0),
                    ("hold__in", ["autonomy", "budget", "bridge_down", "unverified"]),
                    ("pause__in", ["failing", "agent_left", "author_left"]),
                    _connector="OR",
                ),
                fields=["id"],
                name="wakeup_in_trouble",
            ),
        ),
        migrations.AlterField(
            model_name="firing",
            name="count",
            field=models.PositiveIntegerField(
                default=1, help_text="How many due times this stands for."
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="caused_by",
            field=wakeful.db.ids.OptionalIdField(
                help_text="The firing whose run set this wake-up.", max_length=32, null=True
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="depth",
            field=models.PositiveIntegerField(
                default=0, help_text="Its place in a chain of wake-ups that no person set."
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="runs",
            field=models.PositiveIntegerField(default=0, help_text="How many times it has fired."),
        ),
    ]
