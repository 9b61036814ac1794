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
        ),
        migrations.CreateModel(
            name="Wakeup",
            fields=[
                ("timezone", models.CharField(max_length=64)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("timeout_seconds", models.PositiveIntegerField(null=True)),
                ("allowed_tools", models.JSONField(null=True)),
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
                    "due_at",
                    models.DateTimeField(help_text="Its next time; once it has ended, its last."),
                ),
                (
                    "look_at",
                    models.DateTimeField(
                        help_text="When the poller looks at it. Holds and retries move this alone.",
                        null=True,
                    ),
                ),
                ("hold", models.CharField(blank=True, help_text="Why it is held.", max_length=200)),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, help_text="Failed tries at this due time."
                    ),
                ),
                (
                    "reason",
                    models.TextField(blank=True, help_text="Why it ended, or why it is failing."),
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
                fields=("wakeup", "due_at"), name="each_due_time_once"
            ),
        ),
    ]
