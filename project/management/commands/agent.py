from typing import Annotated

import typer
from django.db import transaction

from project.management.base import as_command, command_group, given, print_table
from project.management.joining import Join, join
from wakeful.accounts import agents
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import find_agent, remove_principal

app = command_group("Add, change, list and remove agents.")
Command = as_command(app)

Program = Annotated[
    str | None, typer.Option("--command", help="A program: prompt on stdin, reply on stdout.")
]
Webhook = Annotated[str | None, typer.Option(metavar="URL", help="Receives a signed POST.")]
Autonomy = Annotated[bool | None, typer.Option(help="Whether its reminders may fire.")]
Capacity = Annotated[int | None, typer.Option(help="Executions at once (3).")]
Timeout = Annotated[int | None, typer.Option(help="The longest that a run may take (900).")]
Attempts = Annotated[int | None, typer.Option(help="Tries of a run that is lost (3).")]
Variables = Annotated[
    list[str] | None, typer.Option(metavar="VARIABLE", help="Hand this one on to its command.")
]
Groups = Annotated[
    list[str] | None, typer.Option(metavar="GROUP", help="task_collaboration or scheduler.")
]


@app.command()
def add(
    name: str,
    command: Program = None,
    webhook: Webhook = None,
    autonomy: Autonomy = None,
    add_builtin_tool: Groups = None,
    capacity: Capacity = None,
    timeout_seconds: Timeout = None,
    max_attempts: Attempts = None,
    pass_env: Variables = None,
    conversations: Join = None,
) -> None:
    """Add an agent, with a home conversation of the same name."""
    data = given(
        name=name,
        webhook_url=webhook,
        autonomy=autonomy,
        builtin_tools=add_builtin_tool,
        capacity=capacity,
        timeout_seconds=timeout_seconds,
        max_attempts=max_attempts,
    )
    with transaction.atomic():
        agent = agents.add_agent(data, on_host=given(command=command, pass_env=pass_env))
        join(agent, conversations)
    print(f"Added the agent {agent.name}.")
    if not agent.autonomy:
        print(f"Its reminders are held until: wakeful agent update {agent.name} --autonomy")
    if webhook:
        print(f"Its webhook is signed with: {agent.webhook_secret}")


@app.command()
def update(
    name: str,
    command: Program = None,
    webhook: Webhook = None,
    autonomy: Autonomy = None,
    add_builtin_tool: Groups = None,
    remove_builtin_tool: Groups = None,
    capacity: Capacity = None,
    timeout_seconds: Timeout = None,
    max_attempts: Attempts = None,
    pass_env: Variables = None,
    conversations: Join = None,
) -> None:
    """Change an agent. What is left out stays as it is."""
    agent = find_agent(name)
    data = given(
        webhook_url=webhook,
        autonomy=autonomy,
        builtin_tools=agents.regranted(agent, add_builtin_tool or [], remove_builtin_tool or []),
        capacity=capacity,
        timeout_seconds=timeout_seconds,
        max_attempts=max_attempts,
    )
    with transaction.atomic():
        agent = agents.update_agent(agent, data, on_host=given(command=command, pass_env=pass_env))
        join(agent, conversations)
    print(f"Changed {agent.name}.")
    if webhook:
        print(f"Its webhook is signed with: {agent.webhook_secret}")


@app.command("list")
def list_() -> None:
    """List the agents."""
    print_table(
        ["NAME", "RUNNER", "AUTONOMY", "TOOLS"],
        (
            [a.name, a.runner, "on" if a.autonomy else "off", ", ".join(a.tool_groups)]
            for a in Agent.objects.active()
        ),
    )


@app.command()
def remove(name: str) -> None:
    """Remove an agent, ending its reminders, executions and keys."""
    remove_principal(find_agent(name))
    print(f"Removed {name}.")
