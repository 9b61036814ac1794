"""`wakeful tool`: the agents' tools, for scripts."""

import sys

import click

from project.commands.base import command_group, print_table, takes_json
from wakeful import exact_json
from wakeful.accounts.principals import ME
from wakeful.auth.tokens import named_on_the_host
from wakeful.tools.registry import call_tool, tools_of

tool_commands = command_group("List and call the tools that agents use.")

takes_principal = click.option(
    "--principal",
    default=ME,
    show_default=True,
    metavar="NAME",
    help="The person or agent to act as; `me` is the owner.",
)


@tool_commands.command("call")
@click.argument("tool")
@takes_principal
@click.option("--manager", is_flag=True, help="Access every conversation. For operators.")
@click.option(
    "--args",
    default="{}",
    show_default=True,
    metavar="JSON",
    help="The tool's arguments, as a JSON object.",
)
def call(tool: str, principal: str, manager: bool, args: str) -> None:
    """Call a tool and print its result as JSON. Exits with 1 if the call is refused."""
    caller = named_on_the_host(principal)
    result = call_tool(caller.as_manager() if manager else caller, tool, args)
    print(exact_json.dumps(result, indent=2))
    sys.exit(0 if result["success"] else 1)


@tool_commands.command("list")
@takes_principal
@takes_json
def list_tools(as_json: bool, principal: str) -> None:
    """List the tools that a person or an agent has."""
    tools = tools_of(named_on_the_host(principal))
    print_table(
        ["TOOL", "GROUP", "DOES"],
        ([tool.name, tool.group or "", tool.description.partition(". ")[0]] for tool in tools),
        as_json,
    )
