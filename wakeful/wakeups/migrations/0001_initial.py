import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids
import wakeful.wakeups.models.firing


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("conversations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "name",
                    models.CharField(
                        help_text="Its host and process.",
                        max_length=300,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "verbose_name": "cluster",
            },
        ),
        migrations.CreateModel(
            name="Precheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "command",
                    models.JSONField(blank=True, default=list, help_text="Set on the host alone."),
                ),
                ("url", models.CharField(blank=True, max_length=2000, verbose_name="URL")),
                (
                    "wake_on",
                    models.CharField(
                        choices=[("pass", "it passes"), ("change", "its output has changed")],
                        default="pass",
                        max_length=8,
                    ),
                ),
            ],
            options={
                "verbose_name": "check",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Spending",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        help_text="A wake-up's id, or agent_ and a number.", max_length=40
                    ),
                ),
                ("day", models.DateField()),
                ("usd", models.FloatField(default=0, verbose_name="USD")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("subject", "day"), name="spending_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Wakeup",
            fields=[
                ("timezone", models.CharField(max_length=64)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("timeout_seconds", models.PositiveIntegerField(null=True)),
                ("allowed_tools", models.JSONField(null=True)),
                ("history_limit", models.PositiveIntegerField(null=True)),
                ("silent", models.BooleanField(default=False)),
                (
                    "depth",
                    models.PositiveIntegerField(
                        default=0, help_text="Wake-ups since a person last acted."
                    ),
                ),
                ("new_thread", models.BooleanField(default=False)),
                ("until", models.DateTimeField(null=True)),
                ("max_runs", models.PositiveIntegerField(null=True)),
                ("catch_up_seconds", models.PositiveIntegerField(null=True)),
                (
                    "overlap",
                    models.CharField(
                        choices=[("skip", "Skip"), ("allow", "Allow")],
                        default="allow",
                        max_length=8,
                    ),
                ),
                ("quiet_hours", models.CharField(max_length=11, null=True)),
                (
                    "quiet_mode",
                    models.CharField(
                        choices=[("skip", "Skip"), ("hold", "Hold")], default="skip", max_length=8
                    ),
                ),
                (
                    "unless_reply",
                    models.JSONField(help_text="Names; an empty list is any person.", null=True),
                ),
                ("nag_seconds", models.PositiveIntegerField(null=True)),
                ("max_nags", models.PositiveIntegerField(null=True)),
                ("notify_only", models.BooleanField(default=False)),
                (
                    "daily_budget_usd",
                    models.FloatField(null=True, verbose_name="daily budget (USD)"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("awaiting_approval", "Awaiting Approval"),
                            ("pending", "Pending"),
                            ("paused", "Paused"),
                            ("firing", "Firing"),
                            ("fired", "Fired"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "reason",
                    models.TextField(
                        blank=True, help_text="Why it ended or paused, or is failing."
                    ),
                ),
                ("hold", models.CharField(blank=True, help_text="Why it is held.", max_length=200)),
                ("rule_at", models.DateTimeField(help_text="The rule's next time.", null=True)),
                ("extra_at", models.DateTimeField(help_text="A snooze or a nag.", null=True)),
                (
                    "extra_cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("rule", "Rule"),
                            ("manual", "Manual"),
                            ("snooze", "Snooze"),
                            ("nag", "Nag"),
                            ("resume", "Resume"),
                        ],
                        max_length=8,
                    ),
                ),
                ("extra_depth", models.PositiveIntegerField(default=0)),
                (
                    "run_at",
                    models.DateTimeField(help_text="When someone said to run it now.", null=True),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When it next posts; once it has ended, its last time."
                    ),
                ),
                (
                    "look_at",
                    models.DateTimeField(
                        help_text="When the poller looks at it. Holds and retries move this alone.",
                        null=True,
                    ),
                ),
                (
                    "gated",
                    models.BooleanField(
                        default=False, help_text="It waits for a worker to ask its gates."
                    ),
                ),
                (
                    "runs",
                    models.PositiveIntegerField(
                        default=0, help_text="Times of its rule that were posted."
                    ),
                ),
                (
                    "nags",
                    models.PositiveIntegerField(default=0, help_text="Since the last of those."),
                ),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, help_text="Failed tries at this due time."
                    ),
                ),
                (
                    "streak",
                    models.PositiveIntegerField(
                        default=0, help_text="Firings in a row that went wrong."
                    ),
                ),
                ("last_message_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                (
                    "failed_message_id",
                    wakeful.db.ids.OptionalIdField(
                        help_text="The last whose run failed.", max_length=32, null=True
                    ),
                ),
                (
                    "check_digest",
                    models.CharField(blank=True, help_text="Of its last output.", max_length=64),
                ),
                (
                    "id",
                    wakeful.db.ids.IdField(
                        editable=False, max_length=32, primary_key=True, serialize=False
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("text", models.TextField()),
                ("thread_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("mentions", models.JSONField(default=list)),
                ("discussion_seconds", models.PositiveIntegerField(null=True)),
                ("rule_type", models.CharField(max_length=16)),
                ("rule_spec", models.TextField()),
                ("runs_per_day", models.FloatField(default=0)),
                (
                    "caused_by",
                    wakeful.db.ids.OptionalIdField(
                        help_text="The firing in whose execution it was set.",
                        max_length=32,
                        null=True,
                    ),
                ),
                (
                    "replaced",
                    models.JSONField(
                        help_text="What an edit that awaits approval undoes to.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wakeups",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "precheck",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="wakeups.precheck",
                        verbose_name="check",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="The person who set it, or asked for it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "wake-up",
                "ordering": ["due_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                (
                    "fingerprint",
                    models.CharField(help_text="A hash of what was asked for.", max_length=64),
                ),
                (
                    "notes",
                    models.JSONField(default=list, help_text="The warnings of the first answer."),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "principal",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "wakeup",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="wakeups.wakeup",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.wakeups.models.firing.new_firing_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("due_at", models.DateTimeField()),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("rule", "Rule"),
                            ("manual", "Manual"),
                            ("snooze", "Snooze"),
                            ("nag", "Nag"),
                            ("resume", "Resume"),
                        ],
                        default="rule",
                        max_length=8,
                    ),
                ),
                ("fired_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("posted", "Posted"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                            ("failed", "Failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("late", models.BooleanField(default=False)),
                (
                    "count",
                    models.PositiveIntegerField(
                        default=1, help_text="The due times that it stands for."
                    ),
                ),
                ("message_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                (
                    "wakeup",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firings",
                        to="wakeups.wakeup",
                    ),
                ),
            ],
            options={
                "ordering": ["-due_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.CharField(max_length=20)),
                ("note", models.TextField(blank=True)),
                ("at", models.DateTimeField()),
                (
                    "actor",
                    models.ForeignKey(
                        help_text="None: Wakeful itself.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "wakeup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="wakeups.wakeup",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("look_at__isnull", False)),
                fields=["look_at"],
                name="wakeup_poll",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(fields=["conversation", "status"], name="wakeup_by_conversation"),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("agent__isnull", False)),
                fields=["agent", "created_at"],
                name="wakeup_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("status__in", ("awaiting_approval", "pending", "paused"))),
                fields=["due_at", "id"],
                name="wakeup_agenda",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("gated", True)), fields=["look_at"], name="wakeup_gated"
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("unless_reply__isnull", False)),
                fields=["conversation"],
                name="wakeup_awaiting_reply",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("hold", ""), _negated=True),
                fields=["kind", "hold"],
                name="wakeup_held",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        [
                            "awaiting_approval",
                            "pending",
                            "paused",
                            "firing",
                            "fired",
                            "cancelled",
                            "failed",
                        ],
                    )
                ),
                name="wakeup_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(("rule_type__in", ["once", "cron", "interval", "rrule"])),
                name="wakeup_rule_type",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("look_at__isnull", True),
                    ("status__in", ["pending", "awaiting_approval"]),
                    _negated=True,
                ),
                name="waiting_wakeup_is_polled",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ("awaiting_approval", "pending", "paused")),
                    ("look_at__isnull", True),
                    _connector="OR",
                ),
                name="ended_wakeup_is_not_polled",
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("agent__isnull", False), ("kind", "reminder"), ("rule_type", "once")),
                    models.Q(
                        ("agent__isnull", True),
                        ("kind", "timer"),
                        ("rule_type__in", ["once", "cron"]),
                    ),
                    models.Q(("agent__isnull", True), ("kind", "schedule")),
                    _connector="OR",
                ),
                name="wakeup_fits_its_kind",
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencykey",
            constraint=models.UniqueConstraint(
                fields=("principal", "key"), name="idempotency_key_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                fields=("wakeup", "due_at", "cause"), name="each_due_time_once"
            ),
        ),
    ]
