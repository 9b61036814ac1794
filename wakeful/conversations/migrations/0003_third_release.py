from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def code_waits(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("conversations", "Execution").objects
    queued = runs.filter(status="queued")
    queued.filter(failures__gt=0).update(put_off_for="retry")
    queued.filter(limited=True).update(put_off_for="usage_limit")
    # A pause cancelled the runs that were queued, so any that is left was asked for during it.
    runs.filter(finished_at=None).update(despite_pause=True)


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
                condition=models.Q(("status", "queued")),
                fields=["agent", "look_at", "round", "id"],
                name="execution_outbox",
            ),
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
                        help_text="Set for a restored home: the time up to which it knows what happened.",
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
                        help_text="Null for all.",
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
    ]
