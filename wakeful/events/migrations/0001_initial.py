import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import wakeful.db.ids
import wakeful.events.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conversations", "0002_second_release"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("github", "GitHub"),
                            ("gitlab", "GitLab"),
                            ("standard", "Standard Webhooks"),
                            ("plain", "Plain JSON"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the secret in its address.", max_length=64, unique=True
                    ),
                ),
                (
                    "secret",
                    models.CharField(blank=True, help_text="For signatures.", max_length=200),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "conversations",
                    models.ManyToManyField(
                        blank=True, related_name="sources", to="conversations.conversation"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    wakeful.db.ids.IdField(
                        default=wakeful.events.models.new_event_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "body",
                    models.TextField(
                        help_text="Its data as JSON. PostgreSQL's own type refuses some JSON."
                    ),
                ),
                ("size", models.PositiveIntegerField(help_text="Of its body, in characters.")),
                (
                    "sent_as",
                    models.CharField(
                        help_text="Its sender's own id for it.", max_length=200, null=True
                    ),
                ),
                (
                    "digest",
                    models.CharField(help_text="A repeat has the same.", max_length=64, null=True),
                ),
                (
                    "depth",
                    models.PositiveIntegerField(
                        default=0, help_text="Wake-ups since a person last acted."
                    ),
                ),
                (
                    "matched",
                    models.JSONField(
                        default=list, help_text="The ids of the wake-ups that it matched."
                    ),
                ),
                ("received_at", models.DateTimeField()),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "conversations",
                    models.ManyToManyField(
                        db_constraint=False, related_name="events", to="conversations.conversation"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="events",
                        to="events.source",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["name", "id"], name="event_by_name")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("digest__isnull", False)),
                        fields=("digest",),
                        name="each_delivery_once",
                    )
                ],
            },
        ),
    ]
