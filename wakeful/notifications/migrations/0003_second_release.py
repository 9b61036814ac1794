import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0002_second_release"),
        ("notifications", "0002_conversation"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="StandingAlert",
            fields=[
                ("subject", models.CharField(max_length=60, primary_key=True, serialize=False)),
                ("told_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="channel",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channels",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="channel",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="channel",
            name="failures",
            field=models.PositiveIntegerField(
                default=0, help_text="Attempts in a row that failed."
            ),
        ),
        migrations.AddField(
            model_name="channel",
            name="last_sent_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="notification",
            name="buttons",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="notification",
            name="finding",
            field=models.CharField(
                blank=True, help_text="Its agent, and a digest.", max_length=100
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="finding_of",
            field=wakeful.db.ids.OptionalIdField(
                help_text="Its wake-up, while that finding stands.", max_length=32, null=True
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="footer",
            field=models.TextField(
                blank=True, help_text="It has the link, so the body is cut first."
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="message_id",
            field=wakeful.db.ids.OptionalIdField(
                help_text="What a reply from a chat would answer.", max_length=32, null=True
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="severity",
            field=models.CharField(default="info", max_length=8),
        ),
        migrations.AlterField(
            model_name="channel",
            name="person",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channels",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("finding_of__isnull", False)),
                fields=["finding_of"],
                name="standing_finding",
            ),
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.CheckConstraint(
                condition=models.Q(("person", None), ("conversation", None), _connector="XOR"),
                name="channel_is_a_persons_or_a_conversations",
            ),
        ),
    ]
