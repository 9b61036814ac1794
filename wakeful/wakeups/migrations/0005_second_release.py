import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_second_release"),
        ("conversations", "0002_second_release"),
        ("wakeups", "0004_progress_constraints"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AppliedTable",
            fields=[
                (
                    "wakeup",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="applied",
                        serialize=False,
                        to="wakeups.wakeup",
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("applied_at", models.DateTimeField()),
                (
                    "made_it",
                    models.BooleanField(
                        help_text="If not, the wake-up was there before: it is not pruned."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("wakeup_id", wakeful.db.ids.IdField(max_length=32)),
                (
                    "message_id",
                    wakeful.db.ids.OptionalIdField(
                        help_text="Set if a run of this message has ended.",
                        max_length=32,
                        null=True,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="accounts.agent",
                    ),
                ),
                ("at_most", models.PositiveIntegerField(default=0)),
                ("counted_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.RemoveConstraint(
            model_name="firing",
            name="each_due_time_once",
        ),
        migrations.RemoveConstraint(
            model_name="wakeup",
            name="wakeup_rule_type",
        ),
        migrations.AddField(
            model_name="firing",
            name="event_id",
            field=wakeful.db.ids.IdField(
                blank=True,
                db_default="",
                default="",
                help_text="Set if that is its cause.",
                max_length=32,
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="untold",
            field=models.PositiveIntegerField(
                db_default=0,
                default=0,
                help_text="Those of its times that an alert is still to tell of.",
            ),
        ),
        migrations.AddField(
            model_name="idempotencykey",
            name="results",
            field=models.JSONField(
                help_text="Of a batch: each item's id, or its error.", null=True
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="after",
            field=wakeful.db.ids.OptionalIdField(max_length=32, null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="after_result",
            field=models.CharField(
                choices=[("succeeded", "Succeeded"), ("failed", "Failed"), ("any", "Any")],
                default="succeeded",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="back_to_back",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="data_json",
            field=models.TextField(
                help_text="Its setter's own, for the agent.", null=True, verbose_name="data"
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="debounce_seconds",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="heard",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="holidays",
            field=models.CharField(max_length=50, null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="listens_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="match",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="name",
            field=models.CharField(max_length=100, null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="on_event",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="retries",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="rule_read_at",
            field=models.DateTimeField(
                help_text="A rule such as `every 3 days` counts from here.", null=True
            ),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="spread_seconds",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="until_done",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="firing",
            name="cause",
            field=models.CharField(
                choices=[
                    ("rule", "Rule"),
                    ("event", "Event"),
                    ("manual", "Manual"),
                    ("snooze", "Snooze"),
                    ("nag", "Nag"),
                    ("resume", "Resume"),
                ],
                default="rule",
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="agent",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.agent",
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="author",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="created_by",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="extra_cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("rule", "Rule"),
                    ("event", "Event"),
                    ("manual", "Manual"),
                    ("snooze", "Snooze"),
                    ("nag", "Nag"),
                    ("resume", "Resume"),
                ],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="runs",
            field=models.PositiveIntegerField(
                default=0, help_text="Times and events that were posted."
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("untold__gt", 0)), fields=["id"], name="firing_untold"
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("outcome", "posted"), _negated=True),
                fields=["due_at"],
                name="firing_not_posted",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("on_event__isnull", False)),
                fields=["on_event", "conversation", "status"],
                name="wakeup_by_event",
            ),
        ),
        migrations.AddIndex(
            model_name="wakeup",
            index=models.Index(
                condition=models.Q(("after__isnull", False)),
                fields=["after"],
                name="wakeup_follows",
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                fields=("wakeup", "due_at", "cause", "event_id"), name="each_due_time_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="wakeup",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("rule_type__in", ["once", "cron", "interval", "rrule", "none"])
                ),
                name="wakeup_rule_type",
            ),
        ),
    ]
