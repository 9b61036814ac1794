from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_second_release"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="unasked",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="An ACP agent need not ask for permission. Set on the host.",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="alerted",
            field=models.JSONField(
                editable=False,
                help_text="The conversations and people told that it is away.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="down_error",
            field=models.TextField(blank=True, db_default="", default="", editable=False),
        ),
        migrations.AddField(
            model_name="agent",
            name="down_since",
            field=models.DateTimeField(
                editable=False,
                help_text="When the agent became unreachable. Its runs wait.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="next_probe",
            field=models.CharField(
                editable=False, help_text="A run to be sent out of turn.", max_length=32, null=True
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="probe_at",
            field=models.DateTimeField(
                editable=False, help_text="While it is down: when it is next called.", null=True
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="reduced_capacity",
            field=models.PositiveIntegerField(
                editable=False,
                help_text="Set after refusals. Each success raises it by one.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="agent",
            index=models.Index(
                condition=models.Q(("probe_at__isnull", False)),
                fields=["probe_at"],
                name="agent_probe",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="input_price",
            field=models.FloatField(
                blank=True, help_text="For Codex: USD per million tokens.", null=True
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="output_price",
            field=models.FloatField(
                blank=True, help_text="For Codex: USD per million tokens.", null=True
            ),
        ),
        migrations.AddField(
            model_name="key",
            name="read_only",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="principal",
            name="read_only",
            field=models.BooleanField(
                db_default=False, default=False, help_text="May look, and change nothing."
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="defaults",
            field=models.JSONField(
                blank=True,
                help_text='Options for what is set for it, such as {"retries": 3}.',
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="user_daily_budget_usd",
            field=models.FloatField(
                blank=True,
                help_text="The daily budget of each of its users.",
                null=True,
                verbose_name="daily budget of each user (USD)",
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="autonomy",
            field=models.BooleanField(
                default=False, help_text="While off, its reminders and schedules are held."
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="capacity",
            field=models.PositiveIntegerField(default=3, help_text="The most runs at once."),
        ),
        migrations.AlterField(
            model_name="agent",
            name="daily_budget_usd",
            field=models.FloatField(
                blank=True,
                help_text="When this is spent, wake-ups wait for the next day.",
                null=True,
                verbose_name="daily budget (USD)",
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="limited_until",
            field=models.DateTimeField(
                editable=False, help_text="When the agent's latest usage limit resets.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="max_chain_depth",
            field=models.PositiveIntegerField(
                default=50, help_text="The longest chain of wake-ups with no person in between."
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="max_pending",
            field=models.PositiveIntegerField(
                default=1000000, help_text="The most active wake-ups for all its users together."
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="worker_seen_at",
            field=models.DateTimeField(
                editable=False,
                help_text="When a pulling worker last claimed or renewed a run.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="subject",
            field=models.CharField(help_text="The id or name of what was changed.", max_length=100),
        ),
    ]
