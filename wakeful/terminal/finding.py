"""Which conversation, and which wake-up, a person means."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote as in_url

from wakeful.errors import Conflict, NotFound, Refusal, quote
from wakeful.terminal import server
from wakeful.terminal.server import Json, ServerRefusal
from wakeful.words import listed

MOST_CANDIDATES = 20


@cache
def conversations() -> dict[str, Json]:
    return {each["id"]: each for each in server.every("conversations")}


def name_of(conversation_id: str) -> str:
    """An operator sees reminders in conversations that they are not in."""
    return str(conversations().get(conversation_id, {}).get("name", conversation_id))


def conversation_here(typed: str | None) -> str | None:
    """The id of the one that was typed, or else of this folder's, if it has one."""
    if typed is not None:
        return _conversation_called(typed)
    here = [id for id, each in conversations().items() if each["directory"] == _folder()]
    return here[0] if here and not _own_agent() else None


def conversation_to_post_in(typed: str | None) -> str:
    if found := conversation_here(typed):
        return found
    if server.access().is_owners and _folder():
        try:
            opened = server.post("folder", {"directory": _folder()})
            conversations()[opened["id"]] = opened
            return str(opened["id"])
        except ServerRefusal as refusal:
            if refusal.status != NotFound.status:
                raise
    mine = list(conversations().values())
    field, value = ("home_of", _own_agent()) if _own_agent() else ("name", "general")
    match mine if len(mine) == 1 else [each for each in mine if each[field] == value]:
        case [usual]:
            return str(usual["id"])
    raise Refusal(f"Say in which conversation, with --in. {_choices()}")


def find(reference: str, typed_conversation: str | None = None) -> Json:
    """By id, else by name, else by the start of an id. Raises if that fits several."""
    if not (reference := reference.strip().strip("`")):
        raise Refusal("Say which, by its id or its name. `wakeful ls` lists them.")
    within = conversation_here(typed_conversation) if typed_conversation else None
    by_id = server.get("wakeups", id=reference, status="all", conversation=within)
    exact = [each for each in by_id if each["id"] == reference.lower()]
    match exact or _named(reference, within) or by_id:
        case [wakeup]:
            return dict(wakeup)
        case []:
            raise NotFound(
                f"Nothing has the id or name {quote(reference)}. Try `wakeful ls --all`."
            )
        case candidates:
            lines = "".join(f"\n  {_candidate(each)}" for each in candidates[:MOST_CANDIDATES])
            raise Conflict(f"{quote(reference)} fits several. Give one's id, or --in:{lines}")


def path_of(wakeup: Json) -> str:
    owner = f"agents/{in_url(wakeup['agent'])}/" if "agent" in wakeup else ""
    return f"{owner}{wakeup['kind']}s/{wakeup['id']}"


def text_of(wakeup: Json) -> str:
    return str(wakeup.get("text") or wakeup["message"])


def complete_wakeup(context: object, parameter: object, start: str) -> list[str]:
    """The shell splits what it is offered at spaces, and expands it: so only plain words."""
    with suppress(Refusal):
        active = server.get("wakeups", status="active", limit=1000)
        return _plain([each[field] for each in active for field in ("name", "id")], start)
    return []


def complete_conversation(context: object, parameter: object, start: str) -> list[str]:
    with suppress(Refusal):
        return _plain([each["name"] for each in conversations().values()], start)
    return []


def _plain(words: list[str | None], start: str) -> list[str]:
    return [w for w in words if w and w.startswith(start) and re.fullmatch(r"[\w.-]+", w)]


def _named(name: str, within: str | None) -> list[Json]:
    """Those in this folder come first. Then active ones; then the last to have had the name."""
    scopes = [within] if within else dict.fromkeys([conversation_here(None), None])
    for scope in scopes:
        if active := server.get("wakeups", name=name, status="active", conversation=scope):
            return list(active)
        ended = server.every("wakeups", name=name, status="all", conversation=scope)
        if last := {e["conversation"]: e for e in sorted(ended, key=lambda e: e["created_at"])}:
            return list(last.values())
    return []


def _candidate(wakeup: Json) -> str:
    facts = f"{wakeup['status']}, in {name_of(wakeup['conversation'])}"
    return f"{wakeup['id']}  {quote(text_of(wakeup), 30)}  ({facts})"


def _conversation_called(typed: str) -> str:
    name = typed.strip().casefold()
    if name in conversations():
        return name
    names = name, name.removeprefix("#")
    match [id for id, each in conversations().items() if each["name"].casefold() in names]:
        case [id]:
            return id
        case []:
            raise NotFound(f"There is no conversation {quote(typed)}. {_choices()}")
        case ids:
            raise Conflict(f"Several conversations are called {quote(typed)}: {listed(ids)}.")


def _choices() -> str:
    names = [each["name"] for each in conversations().values()][:MOST_CANDIDATES]
    return f"Yours are {listed(names)}." if names else "You are in none."


@cache
def _own_agent() -> str | None:
    """The caller's name, if it is an agent."""
    me = {} if server.access().is_owners else server.get("me")
    return str(me["name"]) if me.get("is_agent") else None


def _folder() -> str:
    try:
        return str(Path.cwd())
    except FileNotFoundError:
        return ""
