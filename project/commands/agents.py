"""The commands for agents, their teams and their models."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click
from django.db import transaction

from project.commands.base import (
    command_group,
    given,
    join,
    lock_to_join,
    print_table,
    remove_after_asking,
    takes_hand_to,
    takes_join,
    takes_json,
    takes_yes,
)
from wakeful.accounts import aliases
from wakeful.accounts.addresses import public_url
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent, ModelAlias, Team
from wakeful.accounts.principals import find_agent, find_team
from wakeful.api.inputs import tidy_name
from wakeful.errors import Conflict, Invalid
from wakeful.members import agents
from wakeful.runners.mcp_config import mcp_config
from wakeful.runners.table import NAMED_RUNNERS
from wakeful.words import masked

agent_commands = command_group("Add, change, list and remove agents.")

ON_HOST = ("command", "preset", "pass_env", "roots", "unasked")


def switch(name: str, help: str) -> click.Option:
    return click.Option([f"--{name}/--no-{name}"], default=None, help=help)


def several(*names: str, metavar: str, help: str) -> click.Option:
    return click.Option(names, multiple=True, metavar=metavar, help=help)


GROUPS = "A tool group: task_collaboration (timers) or scheduler (schedules)."
PARAMETERS = [
    click.Argument(["name"]),
    click.Option(
        ["--command"],
        help="The agent's program. It reads the prompt on stdin and replies on stdout.",
    ),
    click.Option(
        ["--preset"],
        metavar="|".join(NAMED_RUNNERS),
        help="Run a coding agent. --command sets how it is started.",
    ),
    click.Option(
        ["--webhook", "webhook_url"],
        metavar="URL",
        help="Call the agent with a signed POST to this URL.",
    ),
    click.Option(["--model"], metavar="ALIAS", help="Run on a model from `wakeful model add`."),
    switch("pull", "Let your own workers claim the agent's runs."),
    click.Option(["--instructions"], help="Instructions given to the agent at every run."),
    switch("autonomy", "Whether reminders, schedules and events may wake the agent."),
    several("--add-builtin-tool", metavar="GROUP", help=GROUPS),
    click.Option(
        ["--permission-mode"],
        metavar="MODE",
        help="How its timers and schedules are approved: auto_allow, manual or model_review.",
    ),
    switch("private", "Give the agent a separate working folder for each person."),
    click.Option(
        ["--daily-budget-usd"],
        type=float,
        help="Daily cost limit, after which wake-ups are held or skipped. 0: no limit.",
    ),
    click.Option(
        ["--user-daily-budget-usd"], type=float, help=f"{agents.USERS_BUDGET} 0: no limit."
    ),
    click.Option(["--defaults"], metavar="JSON", help=agents.DEFAULTS),
    click.Option(["--input-price"], type=float, help=agents.PRICE),
    click.Option(["--output-price"], type=float, help=agents.PRICE),
    click.Option(
        ["--max-chain-depth"],
        type=int,
        help="Maximum wake-ups in a chain with no person acting. Default: 50.",
    ),
    click.Option(
        ["--max-pending"],
        type=int,
        help="Maximum active wake-ups across all its users. Default: 1,000,000.",
    ),
    click.Option(["--capacity"], type=int, help="Maximum concurrent runs. Default: 3."),
    click.Option(["--timeout-seconds"], type=int, help="Time limit per run. Default: 900."),
    click.Option(
        ["--max-attempts"],
        type=int,
        help="Maximum attempts at a run that is lost with its worker. Default: 3.",
    ),
    several("--pass-env", metavar="VARIABLE", help="An environment variable to pass to the agent."),
    several(
        "--root",
        "roots",
        metavar="DIR",
        help="A folder under which the agent may be woken. Repeatable; replaces earlier roots.",
    ),
    switch("unasked", "Let an ACP agent follow its own settings, without asking for permission."),
]


@agent_commands.command("add", params=[*PARAMETERS])
@takes_join
def add_agent(
    name: str, add_builtin_tool: Sequence[str], conversations: Sequence[str], **options: Any
) -> None:
    """Add an agent, with a home conversation of the same name, and print its key."""
    data, on_host = _sorted_out(options)
    if there := Agent.objects.active().filter(name=tidy_name(name)).first():
        raise Conflict(
            f"The name {there} is taken. `wakeful agent update {there}` takes the same options, "
            f"and --rotate-secret; `wakeful key create {there}` makes another key."
        )
    remark = agents.try_program(Agent(), on_host)
    with transaction.atomic():
        joining = lock_to_join(conversations)
        agent = agents.add_agent(data | given(name=name, builtin_tools=add_builtin_tool), on_host)
        join(joining, agent)
        key = create_key(agent)
    print(f"Added the agent {agent.name}. {remark}".strip())
    _warn_of_missing_scripts(agent.command)
    if not agent.autonomy:
        remedy = f"wakeful agent update {agent.name} --autonomy"
        print(f"Its reminders and schedules are held until: {remedy}")
    if agent.shows_its_secret:
        print(f"Its webhook is signed with: {agent.webhook_secret}")
    print(f"Its key, shown this once: {key}")
    if not agent.pull:  # A product's models get a token each, and never this key.
        print(f"For an MCP client:\n{json.dumps(mcp_config(public_url(), key), indent=2)}")


@agent_commands.command("update", params=[*PARAMETERS])
@click.option("--remove-builtin-tool", multiple=True, metavar="GROUP", help=GROUPS)
@click.option("--rotate-secret", is_flag=True, default=None, help="Generate a new webhook secret.")
@click.option("--no-roots", is_flag=True, help="Remove all of the agent's root folders.")
@takes_join
def update_agent(name: str, no_roots: bool, conversations: Sequence[str], **options: Any) -> None:
    """Change an agent. Omitted options are unchanged."""
    if no_roots and options["roots"]:
        raise Invalid("Give --root or --no-roots, not both.")
    data, on_host = _sorted_out(options | ({"roots": []} if no_roots else {}))
    agent = find_agent(name)
    groups = agents.regranted(
        agent, [*options["add_builtin_tool"]], [*options["remove_builtin_tool"]]
    )
    remark = agents.try_program(agent, on_host)
    with transaction.atomic():
        joining = lock_to_join(conversations)
        agent = agents.update_agent(agent, data | {"builtin_tools": groups}, on_host)
        join(joining, agent)
    print(f"Changed {agent.name}. {remark}".strip())
    _warn_of_missing_scripts(agent.command if options["command"] else [])
    if agent.shows_its_secret:
        print(f"Its webhook is signed with: {agent.webhook_secret}")


@agent_commands.command("list")
@takes_json
def list_agents(as_json: bool) -> None:
    """List the agents."""
    autonomy = (False, True) if as_json else ("off", "on")
    print_table(
        ["NAME", "RUNNER", "AUTONOMY", "TOOLS", "ROOTS"],
        (
            [a.name, a.runner, autonomy[a.autonomy], list(a.tool_groups), a.roots]
            for a in Agent.objects.active()
        ),
        as_json,
    )


@agent_commands.command("remove")
@click.argument("name")
@takes_hand_to
@takes_yes
def remove_agent(name: str, hand_to: str | None, yes: bool) -> None:
    """Remove an agent, cancel its reminders and runs, and revoke its keys."""
    remove_after_asking(find_agent(name), hand_to, yes)


def _sorted_out(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split the typed options into those that REST also takes, and those for the host alone."""
    typed, fields = given(**options), agents.AgentUpdate._declared_fields
    typed |= {name: None for name in agents.BUDGETS if typed.get(name) == 0}
    return {n: typed[n] for n in fields if n in typed}, {n: typed[n] for n in ON_HOST if n in typed}


def _warn_of_missing_scripts(command: list[str]) -> None:
    """Warn of a script with a relative path. A script that was found has its full path by now."""
    for word in command:
        if re.fullmatch(r"[\w.][\w./-]*\.(py|sh|js|ts|rb)", word):
            print(f"Warning: there is no {word} here, so it is looked for where the agent runs.")


team_commands = command_group("Add, change, list and remove teams.")

takes_coordinator = click.option(
    "--coordinator", metavar="AGENT", help="The agent that answers after the members."
)
takes_members = click.option(
    "--members",
    "--member",
    multiple=True,
    metavar="AGENTS",
    help="The team's agents. Separate them with commas, or repeat the flag.",
)


@team_commands.command("add")
@click.argument("name")
@takes_coordinator
@takes_members
@takes_join
def add_team(
    name: str, coordinator: str | None, members: Sequence[str], conversations: Sequence[str]
) -> None:
    """Add a team. When it is mentioned its members answer, and then its coordinator."""
    with transaction.atomic():
        joining = lock_to_join(conversations)
        team = agents.add_team(given(name=name, coordinator=coordinator, members=_joined(members)))
        join(joining, *team.agents)
    print(f"Added the team {team}.")


@team_commands.command("update")
@click.argument("name")
@takes_coordinator
@takes_members
@takes_join
def update_team(
    name: str, coordinator: str | None, members: Sequence[str], conversations: Sequence[str]
) -> None:
    """Change a team. --members replaces the whole list of members."""
    changes = given(coordinator=coordinator, members=_joined(members))
    with transaction.atomic():
        joining = lock_to_join(conversations)
        # A new coordinator joins first, or the wake-ups there would lose the team and pause.
        join(joining, *([find_agent(coordinator)] if coordinator else []))
        team = agents.update_team(find_team(name), changes)
        join(joining, *team.agents)
    print(f"Changed {team}.")


@team_commands.command("list")
@takes_json
def list_teams(as_json: bool) -> None:
    """List the teams."""
    print_table(
        ["NAME", "COORDINATOR", "MEMBERS"],
        (
            [t.name, str(t.coordinator), [m.name for m in t.members.all()]]
            for t in Team.objects.all()
        ),
        as_json,
    )


@team_commands.command("remove")
@click.argument("name")
def remove_team(name: str) -> None:
    """Remove a team, keeping its agents."""
    agents.remove_team(find_team(name))
    print(f"Removed {name}.")


def _joined(members: Sequence[str]) -> str | None:
    return ",".join(members) if members else None


model_commands = command_group("Add, change, list and remove model aliases.")

FIELDS = [
    click.Option(["--endpoint"], metavar="URL", help="The base URL, such as http://HOST:PORT/v1."),
    click.Option(["--model"], help="The model's name at the endpoint."),
    click.Option(
        ["--key-variable"],
        metavar="VARIABLE",
        help="The environment variable that holds the API key. Also read from .env.",
    ),
    click.Option(["--input-price"], type=float, help="Price in USD per million tokens."),
    click.Option(["--output-price"], type=float, help="Price in USD per million tokens."),
]


@model_commands.command("add", params=[click.Argument(["name"]), *FIELDS])
def add_model(**fields: Any) -> None:
    """Add an alias for a model at an OpenAI-compatible endpoint. The alias `default` is the
    workspace's default model.
    """
    alias = aliases.add_alias(given(**fields))
    print(f"Added {alias}. Make an agent of it with: wakeful agent add NAME --model {alias}")


@model_commands.command("update", params=[click.Argument(["name"]), *FIELDS])
def update_model(name: str, **fields: Any) -> None:
    """Change a model alias. Omitted options are unchanged."""
    print(f"Changed {aliases.update_alias(aliases.find_alias(name), given(**fields))}.")


@model_commands.command("list")
@takes_json
def list_models(as_json: bool) -> None:
    """List the model aliases."""
    print_table(
        ["NAME", "MODEL", "ENDPOINT", "KEY VARIABLE"],
        ([a.name, a.model, masked(a.endpoint), a.key_variable] for a in ModelAlias.objects.all()),
        as_json,
    )


@model_commands.command("remove")
@click.argument("name")
def remove_model(name: str) -> None:
    """Remove a model alias that no agent uses."""
    aliases.remove_alias(aliases.find_alias(name))
    print(f"Removed {name}.")
