import json
import re
from typing import Annotated, Any

import typer
from django.db import transaction

from project.management.base import Yes, as_command, command_group, given, print_table
from project.management.joining import Join, join, lock_to_join
from project.management.removing import HandTo, remove_after_asking
from wakeful.accounts.addresses import public_url
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import find_agent
from wakeful.api.inputs import tidy_name
from wakeful.errors import Conflict, Invalid
from wakeful.members import agents
from wakeful.runners.mcp_config import mcp_config
from wakeful.runners.table import NAMED_RUNNERS

app = command_group("Add, change, list and remove agents.")
Command = as_command(app)

ON_HOST = ("command", "preset", "pass_env", "roots", "unasked")

Program = Annotated[
    str | None, typer.Option("--command", help="A program: prompt on stdin, reply on stdout.")
]
Preset = Annotated[
    str | None,
    typer.Option(metavar="|".join(NAMED_RUNNERS), help="--command may say how to start it."),
]
Webhook = Annotated[
    str | None, typer.Option("--webhook", metavar="URL", help="Receives a signed POST.")
]
Model = Annotated[str | None, typer.Option(metavar="ALIAS", help="From `wakeful model add`.")]
Pull = Annotated[bool | None, typer.Option(help="Its own workers claim its runs.")]
Total = Annotated[int | None, typer.Option(help="Wake-ups for all its users (1,000,000).")]
Instructions = Annotated[str | None, typer.Option(help="Given to it at every run.")]
Mode = Annotated[
    str | None, typer.Option(metavar="MODE", help="auto_allow, manual or model_review.")
]
Autonomy = Annotated[bool | None, typer.Option(help="Whether reminders and schedules may wake it.")]
Private = Annotated[bool | None, typer.Option(help="A workspace for each person it works for.")]
Budget = Annotated[float | None, typer.Option(help="Once spent, its wake-ups wait. 0: none.")]
UsersBudget = Annotated[float | None, typer.Option(help=f"{agents.USERS_BUDGET} 0: none.")]
Defaults = Annotated[str | None, typer.Option(metavar="JSON", help=agents.DEFAULTS)]
Price = Annotated[float | None, typer.Option(help=agents.PRICE)]
Depth = Annotated[int | None, typer.Option(help="Wake-ups in a row with no person (50).")]
Capacity = Annotated[int | None, typer.Option(help="Executions at once (3).")]
Timeout = Annotated[int | None, typer.Option(help="The longest that a run may take (900).")]
Attempts = Annotated[int | None, typer.Option(help="Tries of a run that is lost (3).")]
Variables = Annotated[
    list[str] | None, typer.Option(metavar="VARIABLE", help="Hand this one on to its command.")
]
Unasked = Annotated[
    bool | None, typer.Option(help="An ACP agent works by its own settings, and need not ask.")
]
Roots = Annotated[
    list[str] | None,
    typer.Option("--root", metavar="DIR", help="It may be woken in here. Name all that it has."),
]
Groups = Annotated[
    list[str] | None, typer.Option(metavar="GROUP", help="task_collaboration or scheduler.")
]


@app.command()
def add(
    name: str,
    command: Program = None,
    preset: Preset = None,
    webhook_url: Webhook = None,
    model: Model = None,
    pull: Pull = None,
    instructions: Instructions = None,
    autonomy: Autonomy = None,
    add_builtin_tool: Groups = None,
    permission_mode: Mode = None,
    private: Private = None,
    daily_budget_usd: Budget = None,
    user_daily_budget_usd: UsersBudget = None,
    defaults: Defaults = None,
    input_price: Price = None,
    output_price: Price = None,
    max_chain_depth: Depth = None,
    max_pending: Total = None,
    capacity: Capacity = None,
    timeout_seconds: Timeout = None,
    max_attempts: Attempts = None,
    pass_env: Variables = None,
    roots: Roots = None,
    unasked: Unasked = None,
    conversations: Join = None,
) -> None:
    """Add an agent, with a home conversation of the same name, and print its key."""
    data, on_host = _sorted_out(locals())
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
    if not pull:  # A product's models get a token each, and never this key.
        print(f"For an MCP client:\n{json.dumps(mcp_config(public_url(), key), indent=2)}")


@app.command()
def update(
    name: str,
    command: Program = None,
    preset: Preset = None,
    webhook_url: Webhook = None,
    model: Model = None,
    pull: Pull = None,
    instructions: Instructions = None,
    autonomy: Autonomy = None,
    add_builtin_tool: Groups = None,
    remove_builtin_tool: Groups = None,
    permission_mode: Mode = None,
    private: Private = None,
    daily_budget_usd: Budget = None,
    user_daily_budget_usd: UsersBudget = None,
    defaults: Defaults = None,
    input_price: Price = None,
    output_price: Price = None,
    max_chain_depth: Depth = None,
    max_pending: Total = None,
    capacity: Capacity = None,
    timeout_seconds: Timeout = None,
    max_attempts: Attempts = None,
    pass_env: Variables = None,
    roots: Roots = None,
    unasked: Unasked = None,
    rotate_secret: Annotated[
        bool | None, typer.Option("--rotate-secret", help="Give its webhook a new secret.")
    ] = None,
    no_roots: Annotated[bool, typer.Option("--no-roots", help="Take its roots away.")] = False,
    conversations: Join = None,
) -> None:
    """Change an agent. What is left out stays as it is."""
    if no_roots:
        if roots:
            raise Invalid("Give --root or --no-roots, not both.")
        roots = []
    data, on_host = _sorted_out(locals())
    agent = find_agent(name)
    groups = agents.regranted(agent, add_builtin_tool or [], remove_builtin_tool or [])
    remark = agents.try_program(agent, on_host)
    with transaction.atomic():
        joining = lock_to_join(conversations)
        agent = agents.update_agent(agent, data | {"builtin_tools": groups}, on_host)
        join(joining, agent)
    print(f"Changed {agent.name}. {remark}".strip())
    _warn_of_missing_scripts(agent.command if command else [])
    if agent.shows_its_secret:
        print(f"Its webhook is signed with: {agent.webhook_secret}")


@app.command("list")
def list_() -> None:
    """List the agents."""
    print_table(
        ["NAME", "RUNNER", "AUTONOMY", "TOOLS", "ROOTS"],
        (
            [
                a.name,
                a.runner,
                "on" if a.autonomy else "off",
                *map(", ".join, (a.tool_groups, a.roots)),
            ]
            for a in Agent.objects.active()
        ),
    )


@app.command()
def remove(name: str, hand_to: HandTo = None, yes: Yes = False) -> None:
    """Remove an agent, ending its reminders, executions and keys."""
    remove_after_asking(find_agent(name), hand_to, yes)


def _sorted_out(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The typed options that any operator could send, and those for the host alone."""
    typed, fields = given(**options), agents.AgentUpdate._declared_fields
    typed |= {name: None for name in agents.BUDGETS if typed.get(name) == 0}
    return {n: typed[n] for n in fields if n in typed}, {n: typed[n] for n in ON_HOST if n in typed}


def _warn_of_missing_scripts(command: list[str]) -> None:
    """A file that exists has been given its full path, so a relative one was not found."""
    for word in command:
        if re.fullmatch(r"[\w.][\w./-]*\.(py|sh|js|ts|rb)", word):
            print(f"Warning: there is no {word} here, so it is looked for where the agent runs.")
