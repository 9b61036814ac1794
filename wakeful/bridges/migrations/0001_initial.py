import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import wakeful.bridges.models
import wakeful.db.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conversations", "0002_second_release"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bot",
            fields=[
                ("service", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("server", models.CharField(max_length=2000)),
                ("user_id", models.CharField(max_length=255)),
                ("name", models.CharField(max_length=255)),
                ("device_id", models.CharField(blank=True, max_length=255)),
                ("token", models.TextField(editable=False)),
                ("socket_token", models.TextField(blank=True, editable=False)),
                ("signed_in_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("position", models.TextField(blank=True, editable=False)),
                ("synced_at", models.DateTimeField(null=True)),
                ("trouble", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="AllowedChat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("service", models.CharField(max_length=16)),
                ("room_id", models.CharField(max_length=255)),
                (
                    "agents",
                    models.JSONField(default=list, help_text="With none, a mention brings in any."),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("service", "room_id"), name="allowed_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="LinkCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("service", models.CharField(max_length=16)),
                ("expires_at", models.DateTimeField()),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Room",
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
                ("service", models.CharField(max_length=16)),
                ("room_id", models.CharField(max_length=255)),
                (
                    "former_id",
                    models.CharField(
                        blank=True,
                        help_text="A room that it replaced, whose members still count.",
                        max_length=255,
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        help_text="Set for a private chat.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Relay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("thread_id", wakeful.db.ids.OptionalIdField(max_length=32, null=True)),
                ("root", models.CharField(help_text="The event to answer under.", max_length=255)),
                ("until", models.DateTimeField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bridges.room",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.bridges.models.new_delivery_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("transaction_id", models.CharField(blank=True, max_length=100)),
                (
                    "speaker",
                    models.CharField(
                        blank=True, help_text="If not its message's author.", max_length=255
                    ),
                ),
                ("text", models.TextField(help_text="Its part of the message.")),
                (
                    "notify",
                    models.BigIntegerField(
                        help_text="A person who is meant, if unmentioned.", null=True
                    ),
                ),
                (
                    "root",
                    models.CharField(
                        blank=True, help_text="If not its thread's event.", max_length=255
                    ),
                ),
                ("buttons", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("held", "Needs reconciliation"),
                            ("failed", "Failed"),
                            ("dropped", "Dropped"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("content", models.JSONField(null=True)),
                ("device_id", models.CharField(blank=True, max_length=255)),
                ("first_tried_at", models.DateTimeField(null=True)),
                (
                    "unanswered",
                    models.PositiveIntegerField(
                        default=0, help_text="Tries that may have arrived."
                    ),
                ),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Times that it was refused."),
                ),
                ("try_at", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
                (
                    "message",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.message",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="bridges.room",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("service", models.CharField(max_length=16)),
                ("user_id", models.CharField(max_length=255)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("room_id", models.CharField(max_length=255)),
                ("event_id", models.CharField(max_length=255)),
                (
                    "is_running",
                    models.BooleanField(default=False, help_text="A command, not yet answered."),
                ),
                (
                    "message",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.message",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("room_id", "event_id"), name="event_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="room",
            constraint=models.UniqueConstraint(fields=("service", "room_id"), name="room_once"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "held"])),
                fields=["room", "id"],
                name="bridge_outbox",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(fields=("service", "user_id"), name="user_once"),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(fields=("service", "person"), name="person_once"),
        ),
    ]
