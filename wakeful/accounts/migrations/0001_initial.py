import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Principal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("is_agent", models.BooleanField(default=False, editable=False)),
                ("is_operator", models.BooleanField(default=False, verbose_name="operator")),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "timezone",
                    models.CharField(
                        blank=True, help_text="Blank: the workspace's.", max_length=64
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("prefix", models.CharField(editable=False, max_length=16, unique=True)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ModelAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "endpoint",
                    models.CharField(
                        help_text="Its base URL, often ending in /v1.", max_length=2000
                    ),
                ),
                ("model", models.CharField(help_text="As the endpoint calls it.", max_length=200)),
                (
                    "key_variable",
                    models.CharField(
                        blank=True,
                        help_text="The environment variable that holds its key.",
                        max_length=100,
                    ),
                ),
                (
                    "input_price",
                    models.FloatField(blank=True, help_text="USD a million tokens.", null=True),
                ),
                (
                    "output_price",
                    models.FloatField(blank=True, help_text="USD a million tokens.", null=True),
                ),
            ],
            options={
                "verbose_name_plural": "model aliases",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "principal_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "runner",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("command", "Command"),
                            ("claude", "Claude Code"),
                            ("codex", "Codex"),
                            ("webhook", "Webhook"),
                            ("model", "Model"),
                        ],
                        default="none",
                        max_length=16,
                    ),
                ),
                (
                    "command",
                    models.JSONField(blank=True, default=list, help_text="Set on the host alone."),
                ),
                (
                    "pass_env",
                    models.JSONField(blank=True, default=list, verbose_name="variables passed"),
                ),
                (
                    "webhook_url",
                    models.CharField(blank=True, max_length=2000, verbose_name="webhook URL"),
                ),
                ("webhook_secret", models.CharField(editable=False, max_length=100)),
                (
                    "instructions",
                    models.TextField(blank=True, help_text="Given to it at every run."),
                ),
                (
                    "autonomy",
                    models.BooleanField(
                        default=False, help_text="While off, its reminders are held."
                    ),
                ),
                ("builtin_tools", models.JSONField(blank=True, default=list)),
                (
                    "permission_mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("auto_allow", "Auto Allow"),
                            ("manual", "Manual"),
                            ("model_review", "Model Review"),
                        ],
                        help_text="Blank: the workspace's.",
                        max_length=16,
                    ),
                ),
                (
                    "private",
                    models.BooleanField(
                        default=False,
                        help_text="It has a workspace of its own for each person it works for.",
                    ),
                ),
                (
                    "daily_budget_usd",
                    models.FloatField(
                        blank=True,
                        help_text="Once spent, wake-ups wait.",
                        null=True,
                        verbose_name="daily budget (USD)",
                    ),
                ),
                (
                    "max_chain_depth",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="Wake-ups that lead to each other with no person in between.",
                    ),
                ),
                (
                    "capacity",
                    models.PositiveIntegerField(default=3, help_text="Executions at once."),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=900, help_text="The longest that a run may take."
                    ),
                ),
                (
                    "max_attempts",
                    models.PositiveIntegerField(
                        default=3,
                        help_text="Tries of a run that is lost with its worker. 1: never repeat.",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            bases=("accounts.principal",),
        ),
        migrations.AddConstraint(
            model_name="principal",
            constraint=models.CheckConstraint(
                condition=models.Q(("is_agent", True), ("is_operator", True), _negated=True),
                name="no_agent_is_an_operator",
            ),
        ),
        migrations.CreateModel(
            name="Person",
            fields=[],
            options={
                "verbose_name_plural": "people",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("accounts.principal",),
        ),
        migrations.AddField(
            model_name="key",
            name="principal",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="keys",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="coordinator",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.agent"
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="members",
            field=models.ManyToManyField(blank=True, related_name="teams", to="accounts.agent"),
        ),
        migrations.AddField(
            model_name="agent",
            name="model",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.modelalias",
            ),
        ),
    ]
