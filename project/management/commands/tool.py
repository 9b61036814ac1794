from typing import Annotated

import typer

from project.management.base import as_command, command_group, print_table
from wakeful import exact_json
from wakeful.accounts.principals import ME
from wakeful.auth.tokens import named_on_the_host
from wakeful.tools.calls import call_tool
from wakeful.tools.registry import tools_of

app = command_group("List and call the tools that agents use.")
Command = as_command(app)

Principal = Annotated[str, typer.Option(metavar="NAME", help="Who calls; `me` is the owner.")]


@app.command()
def call(
    tool: str,
    principal: Principal = ME,
    manager: Annotated[
        bool, typer.Option("--manager", help="As an operator, reach every conversation.")
    ] = False,
    args: Annotated[str, typer.Option(metavar="JSON", help="The arguments.")] = "{}",
) -> None:
    """Call a tool and print its JSON. The status is 1 if it was refused."""
    caller = named_on_the_host(principal)
    result = call_tool(caller.as_manager() if manager else caller, tool, args)
    print(exact_json.dumps(result, indent=2))
    raise typer.Exit(0 if result["success"] else 1)


@app.command("list")
def list_(principal: Principal = ME) -> None:
    """List the tools that a person or an agent has."""
    tools = tools_of(named_on_the_host(principal))
    print_table(
        ["TOOL", "GROUP", "DOES"],
        ([tool.name, tool.group or "", tool.description.partition(". ")[0]] for tool in tools),
    )
