"""`wakeful connect`: connecting a coding agent on this host to Wakeful, and disconnecting it."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from wakeful.accounts.models import Agent, ModelAlias, Principal, ToolGroup
from wakeful.accounts.programs import ProgramInput
from wakeful.api.inputs import tidy_name
from wakeful.auth.callers import Caller
from wakeful.errors import Conflict, Refusal
from wakeful.host import variables_in_file
from wakeful.members.agents import add_agent, update_agent
from wakeful.members.folders import enter_deserted
from wakeful.members.removal import plan_removal, remove_principal
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.coding.registration import Entry, Registry
from wakeful.runners.command import network_variables
from wakeful.runners.table import PRESETS
from wakeful.wakeups.models import Wakeup
from wakeful.words import escaped

Preset = type[CodingRunner]


@dataclass
class Connection:
    """A connected program, kept in a file since `wakeful mcp` needs it to find the database."""

    name: str
    preset: str
    command: list[str]
    settings: dict[str, str]
    """The shell's WAKEFUL_* variables, which the program would not pass to `wakeful mcp`."""
    before: dict[str, Any] | None
    """The settings that `--remove` restores, if the agent existed before it was connected."""

    @classmethod
    def all(cls) -> list["Connection"]:
        files = sorted((settings.WAKEFUL_HOME / "connections").glob("*.json"))
        return [cls(**json.loads(file.read_text())) for file in files]

    @classmethod
    def find(cls, name: str) -> "Connection | None":
        return next((each for each in cls.all() if each.name == tidy_name(name)), None)

    @property
    def file(self) -> Path:
        return settings.WAKEFUL_HOME / "connections" / f"{self.name}.json"

    @property
    def agent(self) -> Agent | None:
        return Agent.objects.active().filter(name=self.name).first()

    @property
    def registry(self) -> Registry:
        return PRESETS[self.preset].registry_of(self.command)

    @property
    def server(self) -> list[str]:
        script = shutil.which("wakeful", path=sysconfig.get_path("scripts")) or sys.argv[0]
        return [str(Path(script).absolute()), "mcp", "--principal", self.name]

    @property
    def entry(self) -> Entry:
        return Entry(" ".join(self.server), str(settings.WAKEFUL_HOME))

    def is_in(self, entry: Entry | None) -> bool:
        """True if `entry` is this connection's MCP server, even if Wakeful's script has moved."""
        has_the_name = entry and entry.command_line.endswith(" ".join(self.server[1:]))
        return bool(entry and has_the_name and entry.home == self.entry.home)

    def save(self) -> None:
        self.file.parent.mkdir(exist_ok=True)
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps(asdict(self), indent=2))
        draft.replace(self.file)


def usual_name(preset: Preset) -> str:
    names = [each.name for each in Connection.all() if each.preset == preset.name]
    return names[0] if len(names) == 1 else preset.name


def connect(preset: Preset, name: str, roots: list[str], command: str | None) -> Iterator[str]:
    """Connect a coding program, yielding a line for each step. A refusal changes nothing."""
    earlier = Connection.find(name)
    found = Agent.objects.active().filter(name=tidy_name(name)).first()
    if found and found.runner != preset.name:
        raise Conflict(f"{found} is an agent with another runner. Choose a name with --name.")
    is_repeat = bool(earlier and found)
    # Do a dry run first, so that bad input is refused before the program is touched.
    with transaction.atomic():
        agent = _save_agent(preset, name, roots, command, is_repeat)
        transaction.set_rollback(True)

    before = {"autonomy": found.autonomy, "roots": found.roots} if found else None
    before = earlier.before if earlier and is_repeat else before
    connection = Connection(agent.name, preset.name, agent.command, settings_in_shell(), before)
    entry = connection.registry.entry()
    step_left = connection.registry.add_plugin(settings.WAKEFUL_HOME)
    connection.registry.add(connection.server, connection.entry.home)
    connection.save()
    agent = _save_agent(preset, name, roots, command, is_repeat)
    if not is_repeat:
        enter_deserted(agent)

    yield f"{'Kept' if found else 'Added'} the agent {agent}, which runs {preset.label}."
    yield f"It may be woken in: {', '.join(agent.roots)}"
    yield f"Registered the MCP server `wakeful` with {preset.label} for this user."
    yield f"Installed a plugin that shows answers in your sessions. {step_left}".strip()
    if entry and not connection.is_in(entry):
        yield f"It takes the place of another of that name: all new sessions act as {agent}."
    if not agent.autonomy:
        yield f"Its reminders are held until: wakeful agent update {agent} --autonomy"
    try:
        if advice := connection.registry.sign_in_advice():
            yield f"{preset.label} is not signed in. {advice}"
    except Refusal as refusal:
        yield refusal.detail


def disconnect(preset: Preset, name: str) -> Iterator[str]:
    connection = Connection.find(name)
    if not connection or connection.preset != preset.name:
        yield f"{preset.label} is not connected as {tidy_name(name)}, so there is nothing to undo."
        return
    if not shutil.which(connection.command[0]):
        yield f"{connection.command[0]} is not found, so its MCP servers are left as they are."
    elif (entry := connection.registry.entry()) is None or connection.is_in(entry):
        if entry:
            connection.registry.remove()
        connection.registry.remove_plugin()
        yield f"Took the MCP server `wakeful` and its plugin out of {preset.label}."
    if (agent := connection.agent) and (before := connection.before):
        roots = [root for root in before["roots"] if Path(root).is_dir()]
        update_agent(agent, {"autonomy": before["autonomy"]}, {"roots": roots})
        yield f"The agent {agent} was here before, so it stays, with the roots that it had."
    elif agent:
        plan = plan_removal([agent], None, Caller(Principal.objects.owner()).as_manager())
        remove_principal(agent)
        yield f"Removed the agent {connection.name}. What was said is kept."
        yield from map(escaped, plan.lines)
    connection.file.unlink()


def complaints() -> Iterator[str]:
    for connection in Connection.all():
        label, again = PRESETS[connection.preset].label, f"wakeful connect {connection.preset}"
        again += f" --name {connection.name}"
        if not connection.agent:
            yield f"{label} is connected as {connection.name}, who is gone. Run: {again} --remove"
        elif (
            shutil.which(connection.command[0]) and connection.registry.entry() != connection.entry
        ):
            yield f"{label} does not have this Wakeful as {connection.name}. Run: {again}"
        elif not connection.registry.has_plugin(connection.server, settings.WAKEFUL_HOME):
            yield f"{label} lacks the plugin that shows answers in its sessions. Run: {again}"


def _save_agent(
    preset: Preset, name: str, roots: list[str], command: str | None, is_repeat: bool
) -> Agent:
    agent = Agent.objects.active().filter(name=tidy_name(name)).first()
    kept = agent.roots if agent else []
    new = ProgramInput.read({"roots": roots or ([] if kept else _usual_roots())})["roots"]
    still_there = (root for root in kept if Path(root).is_dir())
    on_host: dict[str, Any] = {"roots": list(dict.fromkeys([*still_there, *new]))}
    if command or not (agent and shutil.which(agent.command[0])):
        moved = _found_again(agent.command, preset) if agent else None
        on_host |= {"preset": preset.name, "command": command or moved}
    if agent:
        return update_agent(agent, {} if is_repeat else {"autonomy": True}, on_host)
    data = {"name": name, "autonomy": True, "builtin_tools": [ToolGroup.SCHEDULER.value]}
    return add_agent(data, on_host)


def _found_again(command: list[str], preset: Preset) -> str:
    """Return the command of a program that has moved, keeping the flags that its user chose."""
    program, *flags = command
    name = Path(program).name
    return shlex.join([name if shutil.which(name) else preset.name, *flags])


def _usual_roots() -> list[str]:
    """Return the user's home folder, plus the current one if neither contains the other."""
    home, here = Path.home().resolve(), Path.cwd()
    is_apart = not (here.is_relative_to(home) or home.is_relative_to(here))
    return [str(home), str(here)] if is_apart else [str(home)]


def settings_in_shell() -> dict[str, str]:
    """Return the settings that only this shell has, and other processes would lack."""
    names = settings.WAKEFUL_VARIABLES & os.environ.keys() - {"WAKEFUL_HOME", "WAKEFUL_TOKEN"}
    in_file = variables_in_file(settings.WAKEFUL_HOME)
    return {n: os.environ[n] for n in sorted(names) if os.environ[n] != in_file.get(n)}


def variables_for_agents() -> list[str]:
    """Return the names of this process's variables that runs, checks or models would be given."""
    names = {*network_variables(), *ModelAlias.objects.values_list("key_variable", flat=True)}
    for agent in Agent.objects.active():
        names |= {*agent.runner_class.own_variables(), *agent.pass_env}
    granted = Wakeup.objects.all().active().filter(pass_env__isnull=False)
    names |= {n for each in granted.values_list("pass_env", flat=True) for n in each or ()}
    return sorted(name for name in names if os.environ.get(name))
