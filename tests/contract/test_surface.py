"""What outside programs rely on. After a deliberate change, `make contract` writes it anew."""

import json
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
import typer
from drf_spectacular.generators import SchemaGenerator

from project.cli import HELP
from project.management import commands
from wakeful.tools.registry import TOOLS

COMMANDS = sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


def openapi():
    schema = SchemaGenerator().get_schema(request=None, public=True)
    del schema["info"]["version"]
    return json.dumps(schema, indent=1, sort_keys=True)


def tools():
    declared = {name: {"group": t.group, "arguments": t.schema} for name, t in TOOLS.items()}
    return json.dumps(declared, indent=1, sort_keys=True)


def command_list():
    apps = {name: import_module(f"{commands.__name__}.{name}").app for name in COMMANDS}
    built = {name: typer.main.get_command(app) for name, app in apps.items()}
    return "\n".join(line for name, command in built.items() for line in usages(name, command))


def usages(name, command):
    for part, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from usages(f"{name} {part}", subcommand)
    if not getattr(command, "commands", None):
        shown = [each for each in command.params if not getattr(each, "hidden", False)]
        yield " ".join(["wakeful", name, *("|".join(p.opts + p.secondary_opts) for p in shown)])


@pytest.mark.parametrize(
    ("name", "describe"),
    [("openapi.json", openapi), ("tools.json", tools), ("commands.txt", command_list)],
)
def test_surface_is_as_committed(name, describe):
    committed, present = Path(__file__).with_name(name), f"{describe()}\n"
    if os.environ.get("WRITE_CONTRACT"):
        committed.write_text(present)
    assert present.splitlines() == committed.read_text().splitlines()


def test_help_lists_every_command():
    listed = [line.split()[0] for line in HELP.splitlines() if line.startswith("  ")]
    assert sorted(listed) == COMMANDS
