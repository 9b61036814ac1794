import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_second_release"),
        ("conversations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ThreadSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "session",
                    models.CharField(
                        blank=True, help_text="Blank: it starts a new one.", max_length=100
                    ),
                ),
                (
                    "totals",
                    models.JSONField(default=dict, help_text="What it has used, as last reported."),
                ),
            ],
        ),
        migrations.RemoveIndex(
            model_name="execution",
            name="execution_outbox",
        ),
        migrations.AddField(
            model_name="conversation",
            name="directory",
            field=models.TextField(
                editable=False,
                help_text="The folder in which agents with roots are woken.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="key",
            field=models.CharField(
                editable=False,
                help_text="Set if it stands for one user of a product. Its lead is its only member.",
                max_length=200,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="timezone",
            field=models.CharField(
                blank=True, editable=False, help_text="That user's.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="conversation_key",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="data_json",
            field=models.TextField(
                help_text="Its setter's own, for the agent.", null=True, verbose_name="data"
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="directory",
            field=models.TextField(
                help_text="Set if it ran in its conversation's folder.", null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="event_count",
            field=models.PositiveIntegerField(
                help_text="The events that it stands for.", null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="event_id",
            field=wakeful.db.ids.OptionalIdField(
                help_text="Set if an event made its wake-up fire.", max_length=32, null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="failures",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="Attempts that its `retries` have followed."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="in_loop",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its agent may end its wake-up."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="last_attempt",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its wake-up was stopped while it ran."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="limited",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its last attempt met a usage limit."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="notes",
            field=models.JSONField(help_text="What a person should know about it.", null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="previous_message_id",
            field=wakeful.db.ids.OptionalIdField(
                help_text="What its wake-up posted before.", max_length=32, null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="retried_at",
            field=models.DateTimeField(help_text="When a person last had it run again.", null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="retries",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="execution",
            name="round",
            field=models.PositiveIntegerField(
                db_default=0,
                default=0,
                help_text="Keyed conversations take turns: a run of each a round.",
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="session",
            field=models.CharField(max_length=100, null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="wakeup_name",
            field=models.CharField(max_length=100, null=True),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="lead",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Answers a person who mentions nobody.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="accounts.agent",
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="principal",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("key", None)), fields=["id"], name="conversation_without_key"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status", "queued")),
                fields=["agent", "round", "id"],
                name="execution_outbox",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                fields=("key", "lead"), name="one_conversation_for_a_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("directory__isnull", False), ("dissolved_at", None)),
                fields=("directory",),
                name="one_conversation_for_a_folder",
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.agent",
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sessions",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="thread",
            field=models.ForeignKey(
                help_text="None: outside any thread.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.message",
            ),
        ),
        migrations.AddIndex(
            model_name="threadsession",
            index=models.Index(fields=["agent", "session"], name="session_by_id"),
        ),
        migrations.AddConstraint(
            model_name="threadsession",
            constraint=models.UniqueConstraint(
                fields=("thread", "agent"), name="one_session_for_a_thread"
            ),
        ),
        migrations.AddConstraint(
            model_name="threadsession",
            constraint=models.UniqueConstraint(
                condition=models.Q(("thread", None)),
                fields=("conversation", "agent"),
                name="one_session_outside_threads",
            ),
        ),
    ]
