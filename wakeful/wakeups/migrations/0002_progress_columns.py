from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("conversations", "0001_initial"),
        ("wakeups", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameField(model_name="wakeup", old_name="reason", new_name="detail"),
        migrations.AddField(
            model_name="change",
            name="fields",
            field=models.JSONField(default=dict, help_text="Each changed field's `from` and `to`."),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="approve_by",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="detail",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="ending",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="excused_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="extra_tools",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="gate_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="hold_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="pause",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="postponed_to",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="proposal",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="resume_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="retry_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="rule_parts",
            field=models.JSONField(help_text="Set if the rule was said in words.", null=True),
        ),
        migrations.AddField(
            model_name="wakeup",
            name="starts_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="check_digest",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="due_at",
            field=models.DateTimeField(),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="extra_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="failed_message_id",
            field=wakeful.db.ids.OptionalIdField(max_length=32, null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="failures",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="gated",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="hold",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="look_at",
            field=models.DateTimeField(help_text="Derived, for the poller's index.", null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="nags",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="rule_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="run_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="wakeup",
            name="streak",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
