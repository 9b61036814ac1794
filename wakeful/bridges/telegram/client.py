import re
from typing import Any

from wakeful.bridges.base import Gone, NoAnswer, Outage, Refused
from wakeful.bridges.http import request
from wakeful.bridges.models import Bot
from wakeful.errors import quote

GONE = re.compile(
    "bot was (kicked|blocked)|bot is not a member|user is deactivated|chat (not found|was deleted)"
)


class Moved(Refused):
    """A group has become a supergroup, with a new id."""

    def __init__(self, new_id: object) -> None:
        super().__init__("The group has a new id.")
        self.new_id = str(new_id)


async def call(bot: Bot, method: str, **arguments: Any) -> Any:
    url, seconds = f"{bot.server}/bot{bot.token}/{method}", 20 + arguments.get("timeout", 0)
    status, body, wait = await request("Telegram", "POST", url, seconds, json=arguments)
    if body.get("ok"):
        return body.get("result")
    told = str(body.get("description", "")).replace(bot.token, "…")
    reason, more = f"Telegram answered {status}: {quote(told, 200)}.", body.get("parameters") or {}
    if status == 429:
        raise NoAnswer(reason, more.get("retry_after") or wait, is_surely_undone=True)
    if "migrate_to_chat_id" in more:
        raise Moved(more["migrate_to_chat_id"])
    if status in (401, 404) and told:
        advice = "Check the token, and run `wakeful telegram login`."
        raise NoAnswer(f"{reason} {advice}", 5, is_surely_undone=True)
    if status == 409:
        raise NoAnswer(f"{reason} Another program reads this bot, or it has a webhook.", 5)
    if status in (400, 403) and GONE.search(told):
        raise Gone(reason)
    # Without Telegram's own words, it is a proxy that speaks.
    raise Refused(reason) if 400 <= status < 500 and told else Outage(reason)
