"""The conversations of folders. Under an agent's roots, each repository or plain folder has one."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.programs import Folder
from wakeful.api.inputs import Data, Input, Text
from wakeful.auth.callers import Caller, Place
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import mentioning, naming_folder
from wakeful.errors import Conflict, Forbidden, NotFound
from wakeful.git import repository_of
from wakeful.markup import as_code
from wakeful.members.membership import admit, update_conversation
from wakeful.runners.coding.base import SESSION_ID
from wakeful.runners.table import PRESETS
from wakeful.runs import worktrees
from wakeful.wakeups.models import ACTIVE


def placed_here(caller: Caller, meta: Mapping[str, Any]) -> Caller:
    """Return the caller, placed in this process's folder and its parent program's session."""
    agent = caller.agent
    if caller.execution or not agent or not agent.roots:
        return caller
    try:
        folder = Path.cwd()  # The system returns this path with symlinks resolved.
    except FileNotFoundError:
        raise Conflict("The folder that this session was started in is gone.") from None
    place = _place_of(folder, agent)
    if not place:
        return replace(caller, place=Place(agent.home))
    session = _calling_session(agent, folder, meta)
    return replace(caller, place=Place(_enter(agent, place), session), folder=folder)


class FolderInput(Input):
    directory = Folder()
    moved_from = Text(required=False, trim_whitespace=False)


def open_folder(caller: Caller, data: Data) -> Conversation:
    """Find or create the conversation of a host command's folder, and add that folder's agents."""
    if not caller.on_host:
        raise Forbidden("Only a command on the host can name a folder.")
    values, agents = FolderInput.read(data), Agent.objects.active().exclude(roots=[])
    folder = Path(values["directory"])
    places = {each: place for each in agents.order_by("pk") if (place := _place_of(folder, each))}
    if not places:
        raise NotFound("This folder is in no agent's roots.")
    if "moved_from" in values:
        _follow_move(Path(values["moved_from"]), next(iter(places.values())))
    return [_enter(agent, place) for agent, place in places.items()][-1]


@receiver(naming_folder)
def open_named_folder(caller: Caller, directory: str, **_: Any) -> str:
    return open_folder(caller, {"directory": directory}).id


@transaction.atomic
def _follow_move(old: Path, new: Path) -> None:
    """Point the conversations of a renamed folder, and of its subfolders, at the new one."""
    known = Conversation.objects.open().exclude(directory=None)
    by_folder = {Path(str(each.directory)): each for each in known.lock_all()}
    moved = {folder: each for folder, each in by_folder.items() if folder.is_relative_to(old)}
    if not moved:
        raise NotFound(
            f"Nothing was set in {as_code(old)}. `wakeful show ID` gives a job's folder."
        )
    if old.exists():
        raise Conflict(f"{as_code(old)} is still there, so its wake-ups can run where they are.")
    for folder, conversation in moved.items():
        target = new / folder.relative_to(old)
        other = by_folder.get(target)
        if other and other.wakeups.filter(status__in=ACTIVE).exists():
            raise Conflict(
                f"{other} has wake-ups of its own in {as_code(target)}. Cancel those first."
            )
        # If the new folder has a conversation already, it takes the old path and keeps its
        # messages.
        known.filter(directory=str(target)).update(directory=None)
        known.filter(pk=conversation.pk).update(directory=str(target))
        if other:
            Conversation.objects.filter(pk=other.pk).update(directory=str(folder))
    worktrees.follow_move(old, new)


@receiver(mentioning)
def enter_if_mentioned(asker: Principal, conversation: Conversation, text: str, **_: Any) -> None:
    """Add an agent to a folder under its roots when an operator first mentions it there."""
    if conversation.directory and asker.is_operator and (names := names_in(text)):
        absent = Agent.objects.active().filter(name__in=names).exclude(conversations=conversation)
        folder = Path(conversation.directory)
        for agent in absent:
            if _is_in_a_root(folder, agent):
                _enter(agent, folder)


def enter_deserted(agent: Agent) -> None:
    """Add the agent to folders that have lost their lead, so their threads are answered again."""
    deserted = Conversation.objects.open().exclude(directory=None).filter(lead=None)
    for conversation in deserted:
        folder = Path(str(conversation.directory))
        if _is_in_a_root(folder, agent):
            _enter(agent, folder)


def _place_of(folder: Path, agent: Agent) -> Path | None:
    """Return the folder whose conversation `folder` uses, or None if it is outside the roots.

    That is its repository, unless `folder` already has a conversation or the repository extends
    beyond the agent's roots.
    """
    directory = str(folder).encode(errors="replace").decode()
    has_its_own = Conversation.objects.open().filter(directory=directory).exists()
    places = [folder] if has_its_own else [repository_of(folder), folder]
    return next((each for each in places if _is_in_a_root(each, agent)), None)


def _is_in_a_root(folder: Path, agent: Agent) -> bool:
    """True if the folder is under one of the agent's roots, and not inside the data folder."""
    return agent.may_work_in(folder) and not folder.is_relative_to(settings.WAKEFUL_HOME.resolve())


def _calling_session(agent: Agent, folder: Path, meta: Mapping[str, Any]) -> str:
    """Return the id of the session that is calling, or "".

    A preset can resume only its own program's sessions. Any other agent is just told the id, so any
    program's session will do.
    """
    for program in [PRESETS[agent.runner]] if agent.runner in PRESETS else PRESETS.values():
        session = str(program.calling_session(os.environ, meta) or "").strip()
        if SESSION_ID.fullmatch(session) and program.may_resume_in(folder, session):
            return session
    return ""


def _enter(agent: Agent, folder: Path) -> Conversation:
    """Find or create the folder's conversation, with the owner and the agent as members."""
    directory = str(folder)
    if directory != directory.encode(errors="replace").decode():
        raise Conflict(f"The name of the folder {as_code(folder)} is not UTF-8. Rename it.")
    its_own = Conversation.objects.open().filter(directory=directory)
    found = its_own.filter(members=agent, sessions__agent=agent).first()
    if found and found.lead_id:
        return found
    with transaction.atomic():
        owner = Principal.objects.owner()
        found, _ = its_own.get_or_create(directory=directory, defaults={"name": _name_for(folder)})
        admit(found, owner, agent)
        # This row records that the agent works here, even if it loses its roots later.
        found.sessions.get_or_create(agent=agent, thread=None)
        if not found.lead_id:
            found = update_conversation(Caller(owner), found, {"lead": agent.name})
    return found


def _name_for(folder: Path) -> str:
    """Choose an unused name, since people and scripts find conversations by name."""
    stem = " ".join("".join(filter(str.isprintable, folder.name)).split())[:90] or "root"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(n for n in names if not Conversation.objects.open().filter(name__iexact=n).exists())
