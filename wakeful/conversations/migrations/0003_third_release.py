from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids


def code_waits(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("conversations", "Execution").objects
    queued = runs.filter(status="queued")
    queued.filter(failures__gt=0).update(put_off_for="retry")
    queued.filter(limited=True).update(put_off_for="usage_limit")
    # A pause cancelled the runs that were queued, so any that is left was asked for during it.
    runs.filter(finished_at=None).update(despite_pause=True)


def follow_sessions(apps: Any, schema_editor: Any) -> None:
    """A thread that began with a notice was made for a person's session."""
    rows = apps.get_model("conversations", "ThreadSession").objects
    rows.filter(thread__origin="notice").update(followed=models.F("session"))


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_third_release"),
        ("conversations", "0002_second_release"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="creator",
            field=models.ForeignKey(
                db_constraint=False,
                editable=False,
                null=True,
                on_delete=models.SET_NULL,
                related_name="+",
                to="accounts.principal",
            ),
        ),
        migrations.RemoveIndex(
            model_name="execution",
            name="execution_under_way",
        ),
        migrations.RemoveIndex(
            model_name="execution",
            name="execution_outbox",
        ),
        migrations.RenameField(
            model_name="execution",
            old_name="waits_for",
            new_name="members_left",
        ),
        migrations.AddField(
            model_name="execution",
            name="despite_pause",
            field=models.BooleanField(
                db_default=False, default=False, help_text="A person asked for it during a pause."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="put_off_for",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Why it was last put off. If it has failed, the wait that it was given up in.",
                max_length=16,
            ),
        ),
        migrations.RunPython(code_waits),
        migrations.RemoveField(
            model_name="execution",
            name="limited",
        ),
        migrations.AddField(
            model_name="message",
            name="task_end",
            field=models.PositiveIntegerField(help_text="Before Wakeful's notes.", null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="task_start",
            field=models.PositiveIntegerField(db_default=0, default=0, help_text="After its tag."),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status", "running")),
                fields=["look_at"],
                name="execution_lease",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("look_at__isnull", False), ("status", "queued")),
                fields=["look_at"],
                name="execution_put_off",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="passwords",
            field=models.JSONField(editable=False, help_text="For its agent alone.", null=True),
        ),
        migrations.CreateModel(
            name="GeneralPause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("began_at", models.DateTimeField()),
                ("until", models.DateTimeField(db_index=True, null=True)),
                (
                    "snapshot_at",
                    models.DateTimeField(
                        help_text="For a restored home, the time of its backup.",
                        null=True,
                    ),
                ),
                (
                    "is_released",
                    models.BooleanField(
                        default=False, help_text="All that it held has been let go."
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        help_text="Null for the whole workspace.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "paused_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="execution",
            name="allow",
            field=models.JSONField(
                help_text="Permission rules that an operator gave it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="changes",
            field=models.JSONField(help_text="What it did to its repository.", null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="from_outside",
            field=models.BooleanField(
                db_default=False, default=False, help_text="A stranger's text has led to it."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="origin",
            field=models.JSONField(
                help_text="Its folder, branch and commit when it was set.", null=True
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="pass_env",
            field=models.JSONField(null=True, verbose_name="variables passed"),
        ),
        migrations.AddField(
            model_name="execution",
            name="worktree",
            field=models.CharField(
                choices=[("auto", "Auto"), ("always", "Always"), ("never", "Never")],
                db_default="auto",
                default="auto",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="followed",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="A person's session. Runs start from it whenever they have said more there.",
                max_length=100,
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="from_outside",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="A stranger's text has come into the thread.",
            ),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="is_for_a_job",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="threadsession",
            name="memory",
            field=models.JSONField(
                help_text="What its next run needs to know of its last.", null=True
            ),
        ),
        migrations.CreateModel(
            name="Worktree",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField(unique=True)),
                ("repository", models.TextField()),
                (
                    "git_dir",
                    models.TextField(help_text="Its own folder inside the repository's `.git`."),
                ),
                ("branch", models.TextField()),
                (
                    "base",
                    models.CharField(
                        help_text="The commit at which its branch began.", max_length=64
                    ),
                ),
                ("base_branch", models.TextField(null=True)),
                ("thread_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("wakeup_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                (
                    "is_made",
                    models.BooleanField(
                        default=False, help_text="False until git has finished it."
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conversations.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ExecutionStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("at", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("message", "Message"),
                            ("command", "Command"),
                            ("output", "Output"),
                            ("file", "File"),
                            ("tool", "Tool"),
                            ("note", "Note"),
                            ("question", "Question"),
                            ("answer", "Answer"),
                            ("diff", "Diff"),
                            ("cut", "Cut"),
                            ("stopped", "Stopped"),
                        ],
                        max_length=16,
                    ),
                ),
                ("title", models.TextField()),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="execution",
            name="questions",
            field=models.JSONField(help_text="What it has asked, with the answers.", null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="seconds_used",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="Of its time-out, before it stopped to ask."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="was_denied",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="A call was denied without a person's decision.",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("was_denied", True)), fields=["id"], name="execution_denied"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("put_off_for", "person"), ("status", "queued")),
                fields=["wakeup_id"],
                name="execution_asking",
            ),
        ),
        migrations.AddField(
            model_name="executionstep",
            name="execution",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steps",
                to="conversations.execution",
            ),
        ),
        migrations.AddConstraint(
            model_name="executionstep",
            constraint=models.UniqueConstraint(fields=("execution", "number"), name="step_by_run"),
        ),
        migrations.RunPython(follow_sessions),
        migrations.AddField(
            model_name="execution",
            name="gives_way",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="A user's repeat, which others go ahead of.",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status", "queued")),
                fields=["agent", "look_at", "gives_way", "round", "id"],
                name="execution_outbox",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="answers_wakeup",
            field=wakeful.db.ids.OptionalIdField(
                help_text="Set on the reply to a wake-up.", max_length=32, null=True
            ),
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "place",
                    wakeful.db.ids.IdField(
                        help_text="The thread's id, or else the conversation's.",
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("thread_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("message_id", wakeful.db.ids.IdField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="ReadMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", wakeful.db.ids.IdField(max_length=32)),
            ],
        ),
        migrations.AddField(
            model_name="execution",
            name="needs_a_look",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It went wrong, and nobody has dealt with that.",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="about_run",
            field=wakeful.db.ids.OptionalIdField(
                help_text="Set on a notice of how a run has ended.", max_length=32, null=True
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("needs_a_look", True)),
                fields=["conversation"],
                name="execution_in_inbox",
            ),
        ),
        migrations.AddField(
            model_name="activity",
            name="author",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="activity",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="readmark",
            name="activity",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="marks",
                to="conversations.activity",
            ),
        ),
        migrations.AddField(
            model_name="readmark",
            name="person",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="readmark",
            constraint=models.UniqueConstraint(fields=("activity", "person"), name="read_once"),
        ),
        migrations.AlterField(
            model_name="activity",
            name="message_id",
            field=wakeful.db.ids.IdField(db_index=True, max_length=32),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("silent", False), ("thread", None)),
                fields=["conversation", "id"],
                name="message_in_room",
            ),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="key",
            field=models.CharField(
                editable=False,
                help_text="A product's id for a user, if this is that user's conversation.",
                max_length=200,
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="execution",
            name="depth",
            field=models.PositiveIntegerField(
                default=0, help_text="Its place in a chain of wake-ups that no person set."
            ),
        ),
        migrations.AlterField(
            model_name="execution",
            name="directory",
            field=models.TextField(
                help_text="The conversation's folder, if the run was in it.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="execution",
            name="started_at",
            field=models.DateTimeField(help_text="When the latest attempt started.", null=True),
        ),
        migrations.AlterField(
            model_name="execution",
            name="team",
            field=models.CharField(
                blank=True,
                help_text="The team, if the agent was asked as part of one.",
                max_length=100,
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="thread",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="The id of the thread's first message.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.message",
            ),
        ),
    ]
