from typing import Any

from django.db import migrations

import wakeful.db.ids


def find_conversations(apps: Any, schema_editor: Any) -> None:
    """The body of an unsent notification ends with a link to its conversation."""
    for unsent in apps.get_model("notifications", "Notification").objects.exclude(try_at=None):
        unsent.conversation_id = unsent.body.rpartition("/conversations/")[2][:32]
        unsent.save(update_fields=["conversation_id"])


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="notification",
            name="conversation_id",
            field=wakeful.db.ids.OptionalIdField(
                help_text="It is sent only to a member of this.", max_length=32, null=True
            ),
        ),
        migrations.RunPython(find_conversations),
    ]
