import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import wakeful.conversations.models.conversation
import wakeful.conversations.models.execution
import wakeful.conversations.models.message
import wakeful.db.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.conversations.models.conversation.new_conversation_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("dissolved_at", models.DateTimeField(editable=False, null=True)),
                (
                    "home_of",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="home",
                        to="accounts.agent",
                    ),
                ),
                (
                    "lead",
                    models.ForeignKey(
                        blank=True,
                        help_text="Answers a person who mentions nobody.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Discussion",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="conversations.conversation",
                    ),
                ),
                (
                    "first_message_id",
                    wakeful.db.ids.IdField(
                        help_text="Replies are counted from here.", max_length=32
                    ),
                ),
                ("ends_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "joined_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="conversations.conversation",
                    ),
                ),
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="conversation",
            name="members",
            field=models.ManyToManyField(
                related_name="conversations",
                through="conversations.Member",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.conversations.models.message.new_message_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("text", models.TextField()),
                ("mentions", models.JSONField(default=list)),
                ("origin", models.CharField(max_length=16)),
                (
                    "silent",
                    models.BooleanField(
                        default=False, help_text="Only the agents that it wakes see it."
                    ),
                ),
                ("wakeup_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("scheduled_for", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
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
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Its root.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.message",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Execution",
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
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.conversations.models.execution.new_execution_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("thread_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("triggered_by", models.CharField(max_length=16)),
                ("wakeup_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                (
                    "team",
                    models.CharField(
                        blank=True, help_text="Set if it was asked as one.", max_length=100
                    ),
                ),
                ("coordinates", models.BooleanField(default=False)),
                (
                    "waits_for",
                    models.IntegerField(default=0, help_text="Its team's unfinished executions."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(default=0)),
                (
                    "losses",
                    models.PositiveIntegerField(
                        default=0, help_text="Attempts that were lost midway."
                    ),
                ),
                (
                    "deferred",
                    models.BooleanField(default=False, help_text="The agent answered 202."),
                ),
                (
                    "look_at",
                    models.DateTimeField(help_text="The next try, or the lease's end.", null=True),
                ),
                ("reply", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("cost_usd", models.FloatField(null=True, verbose_name="cost (USD)")),
                ("input_tokens", models.PositiveBigIntegerField(null=True)),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                ("created_at", models.DateTimeField()),
                ("first_tried_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(help_text="Of the latest attempt.", null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="executions",
                        to="accounts.agent",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="executions",
                        to="conversations.conversation",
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
                (
                    "message",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="executions",
                        to="conversations.message",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(
                fields=("conversation", "principal"), name="member_once"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["conversation", "id"], name="message_by_conversation"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("thread__isnull", False)),
                fields=["thread", "id"],
                name="message_by_thread",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["message"], name="execution_by_message"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["agent", "id"], name="execution_by_agent"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["conversation", "id"], name="execution_by_conversation"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status", "queued")),
                fields=["agent", "id"],
                name="execution_outbox",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("look_at__isnull", False)),
                fields=["look_at"],
                name="execution_under_way",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status__in", ["failed", "cancelled"])),
                fields=["id"],
                name="execution_gone_wrong",
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.CheckConstraint(
                condition=models.Q(("look_at__isnull", True), ("status", "running"), _negated=True),
                name="running_execution_has_a_lease",
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at__isnull", True), ("status__in", ["queued", "running"])),
                    models.Q(
                        ("finished_at__isnull", False),
                        ("look_at__isnull", True),
                        ("status__in", ["succeeded", "failed", "cancelled"]),
                    ),
                    _connector="OR",
                ),
                name="execution_has_an_end_when_finished",
            ),
        ),
    ]
