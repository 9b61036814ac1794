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
                help_text="Since when it can't be reached. Its runs wait.",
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
                blank=True, help_text="For Codex: USD a million tokens.", null=True
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="output_price",
            field=models.FloatField(
                blank=True, help_text="For Codex: USD a million tokens.", null=True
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
                help_text="For each keyed conversation.",
                null=True,
                verbose_name="daily budget of each user (USD)",
            ),
        ),
    ]
