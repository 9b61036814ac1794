"""Adding and changing agents and teams. Callers must allow only operators and host commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from rest_framework import serializers

from wakeful.accounts import audit
from wakeful.accounts.aliases import find_alias
from wakeful.accounts.audit import Secret
from wakeful.accounts.models import Agent, PermissionMode, Team, ToolGroup
from wakeful.accounts.principals import NewName, claiming, find_agent, lock_active, save_new
from wakeful.accounts.programs import ProgramInput
from wakeful.api.inputs import (
    Address,
    Amount,
    Budget,
    Choice,
    Data,
    Input,
    Name,
    Several,
    Text,
    Values,
)
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import dispatchers
from wakeful.errors import Conflict, Forbidden, Invalid, about
from wakeful.masking import passwords_in, with_passwords
from wakeful.members.membership import create_home
from wakeful.runners.acp.runner import AcpRunner
from wakeful.runners.base import NoRunner, PullRunner
from wakeful.runners.table import CONNECTABLE, PRESETS, RUNNERS, USUAL_RUNNERS, preset_for
from wakeful.runners.webhook import new_secret
from wakeful.runs.control import ask_guards_again, try_now
from wakeful.wakeups.operations import departures
from wakeful.wakeups.operations.changes import recheck, recheck_agent
from wakeful.wakeups.operations.defaults import Defaults, check_defaults
from wakeful.words import listed, masked

PRICE = "Price in USD per million tokens. For Codex, which reports no cost."
USERS_BUDGET = "Daily cost limit per product user. Default: a tenth of the agent's first budget."
DEFAULTS = 'Default options for new wake-ups, such as {"retries": 3}. Replaces all earlier ones.'
BUDGETS = "daily_budget_usd", "user_daily_budget_usd"

MOST_MEMBERS = 20


class AgentChanges(Input):
    webhook_url = Address(
        required=False, help_text="Call the agent with a signed POST to this URL."
    )
    model = Name(required=False, help_text="Run the agent on the model with this alias.")
    pull = serializers.BooleanField(
        required=False, help_text="If true, your own workers claim the agent's runs."
    )
    instructions = Text(required=False, allow_blank=True, max_length=20_000)
    permission_mode = Choice(
        PermissionMode.values,
        required=False,
        allow_blank=True,
        help_text="Blank uses the workspace's mode.",
    )
    autonomy = serializers.BooleanField(
        required=False,
        help_text="Whether reminders, schedules and events may wake the agent. Off by default.",
    )
    builtin_tools = Several(child=Choice(ToolGroup.values), required=False, max_length=10)
    private = serializers.BooleanField(
        required=False, help_text="Give the agent a separate working folder for each person."
    )
    daily_budget_usd = Budget(
        help_text="Daily cost limit, after which wake-ups are held or skipped. Null: no limit."
    )
    user_daily_budget_usd = Budget(help_text=USERS_BUDGET)
    defaults = Defaults(required=False, allow_null=True, help_text=DEFAULTS)
    input_price = Amount(required=False, allow_null=True, min_value=0, help_text=PRICE)
    output_price = Amount(required=False, allow_null=True, min_value=0, help_text=PRICE)
    max_chain_depth = serializers.IntegerField(required=False, min_value=1, max_value=10_000)
    max_pending = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=10**9,
        help_text="Maximum number of active wake-ups across all of the agent's users.",
    )
    capacity = serializers.IntegerField(required=False, min_value=1, max_value=1000)
    timeout_seconds = serializers.IntegerField(required=False, min_value=1, max_value=7 * 86_400)
    max_attempts = serializers.IntegerField(required=False, min_value=1, max_value=100)


class AgentUpdate(AgentChanges):
    rotate_secret = serializers.BooleanField(
        required=False, help_text="Generate a new webhook secret, shown only in this response."
    )


class AgentInput(AgentChanges):
    name = NewName()


@transaction.atomic
def add_agent(data: Data, on_host: Data | None = None) -> Agent:
    """Create an agent and its home. `on_host` has the fields that only the command line may set."""
    values = _read(AgentInput, data, on_host, Agent())
    agent = save_new(Agent(is_agent=True, webhook_secret=new_secret(), **values))
    _check_fits_together(agent, Agent())
    create_home(agent)
    audit.record("agent", agent.name, "added", after=_facts_of(agent))
    agent.shows_its_secret = bool(agent.webhook_url)
    return agent


def update_agent(agent: Agent, data: Data, on_host: Data | None = None) -> Agent:
    changes = _read(AgentUpdate, data, on_host, agent)
    _save_changes(agent, changes)
    if changes.keys() & {"autonomy", *BUDGETS}:
        ask_guards_again(agent.executions.all())
        recheck_agent(agent)
    return agent


@transaction.atomic
def _save_changes(agent: Agent, changes: Values) -> None:
    lock_active(agent)
    old = Agent.objects.get(pk=agent.pk)
    if changes.pop("rotate_secret", False):
        if not changes.get("webhook_url", old.webhook_url):
            raise Invalid(f"{agent} has no webhook, so it has no secret.", "rotate_secret")
        changes["webhook_secret"] = new_secret()
    if changes.get("runner") == PullRunner.name:  # An agent that is never called can't be down.
        changes |= {"down_since": None, "reduced_capacity": None}
    Agent.objects.filter(pk=agent.pk).update(**changes)
    _check_fits_together(Agent.objects.get(pk=agent.pk), old)
    agent.refresh_from_db()
    audit.record("agent", agent.name, "changed", _facts_of(old), _facts_of(agent))
    is_first_webhook = agent.webhook_url and not old.webhook_url
    agent.shows_its_secret = bool(is_first_webhook) or "webhook_secret" in changes
    dispatchers.notify()  # More capacity, or another runner, may let queued runs start.
    if "runner" in changes and (old.limited_until or old.down_since):
        try_now(agent)


def _check_fits_together(agent: Agent, old: Agent) -> None:
    """Refuse a budget or defaults that can't work.

    A budget that was already useless, as an earlier release allowed, doesn't block other changes.
    """
    for name in BUDGETS:
        is_as_it_was = getattr(agent, name) == getattr(old, name) and old.why_no_cost()
        if getattr(agent, name) and agent.why_no_cost() and not is_as_it_was:
            raise Invalid(agent.why_no_cost(), name)
    try:
        check_defaults(agent)
    except Invalid as error:
        raise Invalid(f"The agent's defaults would not work. {error.detail}", "defaults") from None


def try_program(agent: Agent, on_host: Data) -> str:
    """Try out an agent's new ACP program, and return any warning for the operator.

    A program that can't ask for permission is refused unless `unasked` is set. Call this outside
    any transaction.
    """
    if ProgramInput.read(on_host or {}).get("preset") in RUNNERS.keys() - PRESETS.keys():
        return ""
    values = _read(AgentChanges, {}, on_host, agent)
    preset = PRESETS.get(values.get("runner", ""))
    if not (preset and issubclass(preset, AcpRunner)):
        return ""
    registry = preset.registry_of(values["command"], values.get("pass_env", agent.pass_env))
    if advice := registry.sign_in_advice():
        return f"It is not signed in. {advice} Hand it a key with --pass-env VARIABLE."
    if not (values.get("unasked", agent.unasked) or registry.can_ask()):
        raise Conflict(
            "It has no mode in which it asks, so it may run any command as you, with nobody "
            "watching. If you accept that, add --unasked."
        )
    return f"It offers no {lacks}." if (lacks := registry.lacks()) else ""


def regranted(agent: Agent, added: list[str], removed: list[str]) -> list[str]:
    """Return the agent's `builtin_tools` with these groups added and removed."""
    more, fewer = (
        AgentChanges.read({"builtin_tools": groups})["builtin_tools"] for groups in (added, removed)
    )
    return [group for group in (*agent.builtin_tools, *more) if group not in fewer]


def _facts_of(agent: Agent) -> audit.Facts:
    """Describe an agent for the audit, masking its command and URL, which may hold secrets."""
    plain = (*AgentChanges._declared_fields, "runner", "roots", "pass_env", "unasked")
    return {name: getattr(agent, name) for name in plain if name != "pull"} | {
        "model": agent.model and agent.model.name,
        "webhook_url": Secret(agent.webhook_url, masked(agent.webhook_url)),
        "webhook_secret": Secret(agent.webhook_url and agent.webhook_secret, "(not shown)"),
        "command": Secret(agent.command, " ".join(agent.command[:1]) + " …"),
    }


def _read(fields: type[Input], data: Data, on_host: Data | None, agent: Agent) -> Values:
    """Validate the input, and return the agent's new field values, including its runner."""
    if isinstance(data, dict) and data.keys() & ProgramInput._declared_fields:
        raise Forbidden(
            "A program to run, and its roots, are set on the host alone, by `wakeful agent`."
        )
    values = fields.read(data) | ProgramInput.read(on_host or {})
    if values.get("daily_budget_usd") and not any(getattr(agent, name) for name in BUDGETS):
        values.setdefault("user_daily_budget_usd", round(values["daily_budget_usd"] / 10, 9))
    preset = values.pop("preset", None)
    if agent.runner in PRESETS and values.get("command", [])[:1] == agent.command[:1]:
        # The same program keeps its preset with new flags. An ACP preset is detected again, since
        # `npx` may now start a different agent.
        preset = preset or (
            AcpRunner.name if issubclass(agent.runner_class, AcpRunner) else agent.runner
        )
    if preset in PRESETS:
        if not ("command" in values or preset in CONNECTABLE):
            raise Invalid("Give the agent's command, as in --command 'goose acp'.", "command")
        values |= {} if "command" in values else ProgramInput.read({"command": preset})
        preset = preset_for(preset, values["command"])
    elif preset and (needed := RUNNERS[preset].set_up_with) not in values:
        raise Invalid(f"The runner {preset} needs {needed} too.", needed)
    if values.get("unasked") and not issubclass(RUNNERS[preset or agent.runner], AcpRunner):
        raise Invalid("Only ACP agents take this. Give other programs their own flags.", "unasked")
    if values.get("command", agent.command) != agent.command:
        values.setdefault("unasked", False)  # The operator's consent was for the old command.
    # REST shows these fields masked, so restore the passwords in a value that is sent back.
    for name in values.keys() & {"webhook_url", "instructions"}:
        values[name] = with_passwords(values[name], passwords_in(getattr(agent, name)))
    if "model" in values:
        with about("model"):
            values["model"] = find_alias(values["model"])
    pulls = values.pop("pull", None)
    match [name for name in USUAL_RUNNERS if name in values or (name == "pull" and pulls)]:
        case []:
            return values | ({"runner": NoRunner.name} if pulls is False and agent.pull else {})
        case [name]:
            cleared: dict[str, Any] = {"command": [], "webhook_url": "", "model": None}
            return cleared | values | {"runner": preset or USUAL_RUNNERS[name]}
        case names:
            raise Invalid(f"An agent has one runner, but {listed(names)} were given.", *names)


class TeamChanges(Input):
    coordinator = Name(
        required=False, help_text="The agent that answers last, given the members' replies."
    )
    members = Several(child=Name(), required=False, max_length=MOST_MEMBERS)


class TeamInput(TeamChanges):
    name = NewName()
    coordinator = Name(help_text="The agent that answers last, given the members' replies.")
    members = Several(child=Name(), max_length=MOST_MEMBERS)


def add_team(data: Data) -> Team:
    values = TeamInput.read(data)
    with claiming(values["name"]):
        return _save(Team(name=values["name"]), values)


def update_team(team: Team, data: Data) -> Team:
    changes = TeamChanges.read(data)
    with _followed_by_wakeups(team):
        return _save(team, {"members": [member.name for member in team.members.all()]} | changes)


def remove_team(team: Team) -> None:
    with _followed_by_wakeups(team):
        team.delete()


@contextmanager
def _followed_by_wakeups(team: Team) -> Iterator[None]:
    """Lock the wake-ups that may mention the team, and update them after the block.

    A team is in its coordinator's conversations, so a change can take it out of some.
    """
    with transaction.atomic():
        conversations = Conversation.objects.open().filter(members=team.coordinator_id).lock_all()
        wakeups = departures.lock_unfinished(conversations)
        yield
        departures.pause_those_mentioning(wakeups, [team.name])
        recheck(wakeups)


def _save(team: Team, values: Values) -> Team:
    if "coordinator" in values:
        with about("coordinator"):
            team.coordinator = find_agent(values["coordinator"])
    with about("members"):
        members = {find_agent(name) for name in values["members"]} - {team.coordinator}
        if not members:
            raise Invalid("A team has at least one member besides its coordinator.")
    team.save()
    team.members.set(members)
    return team
