import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.accounts.models.audit
import wakeful.db.ids
import wakeful.runners.table


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Rate",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("began_at", models.DateTimeField()),
                ("count", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="limited_until",
            field=models.DateTimeField(
                editable=False,
                help_text="When its last usage limit resets. Its work waits.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="max_pending",
            field=models.PositiveIntegerField(
                default=1000000,
                help_text="Active wake-ups in all its keyed conversations together.",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="roots",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The folders that it may be woken in. Set on the host.",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="worker_seen_at",
            field=models.DateTimeField(
                editable=False,
                help_text="If it pulls: when a worker last claimed or renewed.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="agent",
            name="runner",
            field=models.CharField(
                choices=wakeful.runners.table.runner_choices, default="none", max_length=16
            ),
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.accounts.models.audit.new_entry_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("via", models.CharField(max_length=16)),
                ("kind", models.CharField(max_length=16)),
                ("subject", models.CharField(help_text="Its id or name.", max_length=100)),
                ("action", models.CharField(max_length=20)),
                (
                    "fields",
                    models.JSONField(
                        default=dict, help_text="Each changed field's `from` and `to`."
                    ),
                ),
                (
                    "conversation_id",
                    wakeful.db.ids.OptionalIdField(
                        help_text="It is erased with this.", max_length=32, null=True
                    ),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["subject", "id"], name="audit_by_subject"),
                    models.Index(fields=["conversation_id"], name="audit_by_conversation"),
                ],
            },
        ),
    ]
