"""Inside an agent's roots, the folder is the conversation."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.programs import Folder
from wakeful.api.inputs import Data, Input
from wakeful.auth.callers import Caller, Place
from wakeful.conversations.models import Conversation
from wakeful.errors import Conflict, Forbidden, NotFound
from wakeful.markup import as_code
from wakeful.members.membership import admit, update_conversation
from wakeful.runners.coding.base import SESSION_ID
from wakeful.runners.table import PRESETS


def placed_here(caller: Caller, meta: Mapping[str, Any]) -> Caller:
    """The caller, in this process's folder and in the session of the program that started it."""
    if caller.execution or not (agent := caller.agent) or not agent.roots:
        return caller
    try:
        folder = Path.cwd()  # The system gives it with its links resolved.
    except FileNotFoundError:
        raise Conflict("The folder that this session was started in is gone.") from None
    if not _is_in_a_root(folder, agent):
        return replace(caller, place=Place(agent.home))
    session = _calling_session(agent, folder, meta)
    return replace(caller, place=Place(_enter(agent, folder), session))


class FolderInput(Input):
    directory = Folder()


def open_folder(caller: Caller, data: Data) -> Conversation:
    """The conversation of the folder that a command is typed in, with that folder's agents."""
    if not caller.on_host:
        raise Forbidden("Only a command on the host can name a folder.")
    folder = Path(FolderInput.read(data)["directory"])
    agents = Agent.objects.active().exclude(roots=[]).order_by("pk")
    if not (found := [_enter(each, folder) for each in agents if _is_in_a_root(folder, each)]):
        raise NotFound("This folder is in no agent's roots.")
    return found[-1]


def enter_deserted(agent: Agent) -> None:
    """Join the folders whose agent was removed, so that their threads are answered again."""
    deserted = Conversation.objects.open().exclude(directory=None).filter(lead=None)
    for conversation in deserted:
        if _is_in_a_root(folder := Path(str(conversation.directory)), agent):
            _enter(agent, folder)


def _is_in_a_root(folder: Path, agent: Agent) -> bool:
    """Whether the folder is under a root. The data folder never counts, even if it is in one."""
    return agent.may_work_in(folder) and not folder.is_relative_to(settings.WAKEFUL_HOME.resolve())


def _calling_session(agent: Agent, folder: Path, meta: Mapping[str, Any]) -> str:
    """A preset can resume only its own program's sessions. Any other agent is told the id."""
    for program in [PRESETS[agent.runner]] if agent.runner in PRESETS else PRESETS.values():
        session = str(program.calling_session(os.environ, meta) or "").strip()
        if SESSION_ID.fullmatch(session) and program.may_resume_in(str(folder), session):
            return session
    return ""


def _enter(agent: Agent, folder: Path) -> Conversation:
    if (directory := str(folder)) != directory.encode(errors="replace").decode():
        raise Conflict(f"The name of the folder {as_code(folder)} is not UTF-8. Rename it.")
    its_own = Conversation.objects.open().filter(directory=directory)
    if (found := its_own.filter(members=agent, sessions__agent=agent).first()) and found.lead_id:
        return found
    with transaction.atomic():
        owner = Principal.objects.owner()
        found, _ = its_own.get_or_create(directory=directory, defaults={"name": _name_for(folder)})
        admit(found, owner, agent)
        # This row marks the agent as one that works here, even if it loses its roots later.
        found.sessions.get_or_create(agent=agent, thread=None)
        if not found.lead_id:
            found = update_conversation(Caller(owner), found, {"lead": agent.name})
    return found


def _name_for(folder: Path) -> str:
    """Choose an unused name, since people and scripts find conversations by name."""
    stem = " ".join("".join(filter(str.isprintable, folder.name)).split())[:90] or "root"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(n for n in names if not Conversation.objects.open().filter(name__iexact=n).exists())
