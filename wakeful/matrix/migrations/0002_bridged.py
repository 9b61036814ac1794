"""Matrix's rows move to the tables that all bridges share."""

from typing import Any

from django.db import migrations

BATCH_SIZE = 1000


def move_rows(apps: Any, schema_editor: Any) -> None:
    def old(name: str) -> Any:
        return apps.get_model("matrix", name).objects.order_by("pk")

    def add(name: str, rows: Any) -> None:
        model = apps.get_model("bridges", name)
        model.objects.bulk_create((model(**row) for row in rows), BATCH_SIZE)

    ours = {"service": "matrix"}
    for bot in old("Bot").values()[:1]:
        renamed = {"server": bot.pop("homeserver"), "token": bot.pop("access_token")}
        add("Bot", [bot | renamed | ours | {"name": bot["user_id"]}])
    add("Room", (row | ours for row in old("Room").values()))
    add("User", (row | ours for row in old("User").values()))
    rooms = dict(old("Room").values_list("conversation", "room_id"))
    events = old("Event").filter(message__conversation__in=old("Room").values("conversation"))
    add(
        "Event",
        (
            {"room_id": rooms[here], "event_id": id, "message_id": message, "is_running": running}
            for id, message, running, here in events.values_list(
                "event_id", "message", "is_running", "message__conversation"
            )
        ),
    )
    add("Delivery", old("Delivery").values())
    if schema_editor.connection.vendor == "postgresql":
        # No table can be altered while checks of foreign keys wait for the commit.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("matrix", "0001_initial"), ("bridges", "0001_initial")]

    operations = [
        migrations.RunPython(move_rows),
        *(migrations.DeleteModel(name) for name in ("Delivery", "Event", "Room", "User", "Bot")),
    ]
