"""Resolve the conversation and the wake-up that a person means, and complete their names."""

import re
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote as in_url

from wakeful.errors import Conflict, NotFound, Refusal, quote
from wakeful.git import repository_of, root_above
from wakeful.host import home_folder
from wakeful.terminal import server
from wakeful.terminal.server import Json, current_folder
from wakeful.words import listed

ENDED = ("fired", "failed", "cancelled")
LEAST_START = 3
MOST_CANDIDATES = 20
NEW_FOLDER = "con_none"
"""A placeholder id for a folder that has no conversation yet. A read must not create one."""

_repository_of = cache(repository_of)


@cache
def conversations() -> dict[str, Json]:
    return {each["id"]: each for each in server.every("conversations")}


def name_of(conversation_id: str) -> str:
    """Return a conversation's name, or its id if the caller, as an operator, is not a member."""
    unknown = "this folder" if conversation_id == NEW_FOLDER else conversation_id
    return str(conversations().get(conversation_id, {}).get("name", unknown))


def conversation_here(typed: str | None) -> str | None:
    """Return the id of the typed conversation, or else of the current folder's, or else None."""
    if typed is not None:
        return _conversation_called(typed)
    by_folder = {each["directory"]: id for id, each in conversations().items()}
    if here := by_folder.get(current_folder()) or by_folder.get(str(_repository())):
        return None if _own_agent() else str(here)
    return NEW_FOLDER if _is_in_a_root() else None


def conversations_here(typed: str | None) -> list[str | None]:
    """Return `conversation_here`, and if none was typed, the others of the same repository."""
    here = conversation_here(typed)
    if not here or typed is not None or not root_above(_repository()):
        return [here]
    folders = {id: Path(each["directory"] or "/") for id, each in conversations().items()}
    return list(
        dict.fromkeys([here, *(i for i, f in folders.items() if root_above(f) == _repository())])
    )


def conversation_to_post_in(typed: str | None) -> str:
    if (found := conversation_here(typed)) == NEW_FOLDER:
        return open_folder(current_folder())
    if found:
        return found
    mine = list(conversations().values())
    field, value = ("home_of", _own_agent()) if _own_agent() else ("name", "general")
    match mine if len(mine) == 1 else [each for each in mine if each[field] == value]:
        case [usual]:
            return str(usual["id"])
    raise Refusal(f"Say in which conversation, with --in. {_choices()}")


def open_folder(directory: str, moved_from: str | None = None) -> str:
    opened = server.post("folder", {"directory": directory, "moved_from": moved_from})
    conversations()[opened["id"]] = opened
    return str(opened["id"])


def is_a_folder(conversation_id: str | None) -> bool:
    return bool(conversations().get(conversation_id or "", {}).get("directory"))


def find(reference: str, typed_conversation: str | None = None) -> Json:
    """Find a wake-up by its id, its name or an id prefix. Raises if none or several match."""
    reference = reference.strip().strip("`")
    if not reference:
        raise Refusal("Say which, by its id or its name. `wakeful ls` lists them.")
    within = conversation_here(typed_conversation) if typed_conversation else None
    match _candidates(reference, within):
        case [wakeup]:
            return dict(wakeup)
        case []:
            near = get_close_matches(reference, complete_wakeup(None, None, ""), n=1)
            hint = f"Did you mean {near[0]}?" if near else "Try `wakeful ls --all`."
            if elsewhere := _named(reference, "active", None):
                hint = f"One is elsewhere: add --in {name_of(elsewhere[0]['conversation'])}"
            raise NotFound(f"Nothing has the id or name {quote(reference)}. {hint}")
        case candidates:
            lines = "".join(f"\n  {_candidate(each)}" for each in candidates[:MOST_CANDIDATES])
            raise Conflict(f"{quote(reference)} fits several. Give one's id, or --in:{lines}")


def path_of(wakeup: Json) -> str:
    owner = f"agents/{in_url(wakeup['agent'])}/" if "agent" in wakeup else ""
    return f"{owner}{wakeup['kind']}s/{wakeup['id']}"


def path_of_run(reference: str) -> str | None:
    """Return the API path of a run, or None if the reference is not a run's id."""
    id = reference.strip().lower()
    return f"executions/{in_url(id, safe='')}" if id.startswith("exe_") else None


def text_of(wakeup: Json) -> str:
    return str(wakeup.get("text") or wakeup["message"])


def complete_wakeup(context: object, parameter: object, start: str) -> list[str]:
    """Complete names and ids. Only plain words are offered: the shell splits and expands them."""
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


def _candidates(reference: str, within: str | None) -> list[Json]:
    """List the wake-ups that match. In a root, those of other folders need their full id."""
    by_id = server.get("wakeups", id=reference, status="all", conversation=within)
    exact = [each for each in by_id if each["id"] == reference.lower()]
    if exact and exact[0]["status"] not in ENDED:
        return exact
    here, *nearby = [within] if within else conversations_here(None)

    def in_reach(found: list[Json]) -> list[Json]:
        others = {e["conversation"] for e in found if is_a_folder(e["conversation"])}
        return [e for e in found if not here or e["conversation"] not in others - {here, *nearby}]

    for scope in dict.fromkeys([here, within]):
        if named := in_reach(_named(reference, "active", scope) or _named(reference, "all", scope)):
            return named
    # A word such as `s` is more likely a mistyped name than the start of `sch_…`.
    return exact or (in_reach(by_id) if len(reference) >= LEAST_START else [])


def _named(name: str, status: str, conversation: str | None) -> list[Json]:
    """Return the latest wake-up with this name in each conversation."""
    named = server.every("wakeups", name=name, status=status, conversation=conversation)
    latest = {each["conversation"]: each for each in sorted(named, key=itemgetter("created_at"))}
    return list(latest.values())


def _candidate(wakeup: Json) -> str:
    facts = f"{wakeup['status']}, in {name_of(wakeup['conversation'])}"
    return f"{wakeup['id']}  {quote(wakeup['name'] or text_of(wakeup), 30)}  ({facts})"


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
    """Return the caller's name if the caller is an agent, or else None."""
    me = {} if server.access().is_owners else server.get("me")
    return str(me["name"]) if me.get("is_agent") else None


def _is_in_a_root() -> bool:
    here = Path(current_folder())
    if not server.access().is_owners or here.is_relative_to(home_folder().resolve()):
        return False
    roots = [root for agent in server.every("agents") for root in agent["roots"]]
    return any(folder.is_relative_to(root) for folder in (here, _repository()) for root in roots)


def _repository() -> Path:
    return _repository_of(Path(current_folder()))
