"""What outside programs rely on. After a deliberate change, `make contract` writes it anew."""

import inspect
import json
import os
import re
from pathlib import Path
from typing import Unpack, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from drf_spectacular.generators import SchemaGenerator

import wakeful_client
from project.commands.main import PATHS, host_command
from tests.contract.promises import broken, promises_in
from wakeful.terminal import app as terminal
from wakeful.tools.registry import TOOLS
from wakeful_client import calls

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.txt"))


def openapi():
    schema = SchemaGenerator().get_schema(request=None, public=True)
    del schema["info"]["version"]
    return json.dumps(schema, indent=1, sort_keys=True)


def tools():
    declared = {name: {"group": t.group, "arguments": t.schema()} for name, t in TOOLS.items()}
    return json.dumps(declared, indent=1, sort_keys=True)


def command_list():
    built = {name: host_command(name) for name in sorted(PATHS)}
    built |= sorted(terminal.COMMANDS.items())
    return "\n".join(line for name, command in built.items() for line in usages(name, command))


def usages(name, command):
    for part, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from usages(f"{name} {part}", subcommand)
    if not getattr(command, "commands", None):
        shown = [each for each in command.params if not getattr(each, "hidden", False)]
        yield " ".join(["wakeful", name, *("|".join(p.opts + p.secondary_opts) for p in shown)])


def client_names():
    lines = []
    for name in wakeful_client.__all__:
        thing = getattr(wakeful_client, name)
        if is_typeddict(thing):
            lines.append([name, *get_type_hints(thing)])
        else:
            lines.append([name, *arguments(thing.__init__ if inspect.isclass(thing) else thing)])
        if name.endswith("Wakeful"):
            lines += [
                [f"{name}.{method}", *arguments(getattr(calls, method, getattr(thing, method)))]
                for method in dir(thing)
                if not method.startswith("_")
            ]
    return "\n".join(map(" ".join, lines))


def arguments(function):
    """One that can be given by position has its number."""
    taken = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    for number, each in enumerate((e for e in taken.values() if e.name != "self"), 1):
        if get_origin(each.annotation) is Unpack:
            yield from get_type_hints(*get_args(each.annotation))
        elif each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{number}:{each.name}"
        else:
            yield "**" if each.kind is each.VAR_KEYWORD else each.name


SURFACE = {
    "openapi.json": openapi,
    "tools.json": tools,
    "commands.txt": command_list,
    "client.txt": client_names,
}


@pytest.mark.parametrize(("name", "describe"), SURFACE.items())
def test_surface_is_as_committed(name, describe):
    committed, present = Path(__file__).with_name(name), f"{describe()}\n"
    if os.environ.get("WRITE_CONTRACT"):
        committed.write_text(present)
    assert present.splitlines() == committed.read_text().splitlines()


def promised_by(release):
    lines = (line.partition(" |") for line in release.read_text().splitlines())
    return {subject: set(facts.split()) for subject, _, facts in lines}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_surface_only_gains(release):
    present = promises_in(Path(__file__).parent)
    for subject, promised in promised_by(release).items():
        assert broken(promised, present[subject]) == set(), subject


def test_every_route_refuses_unknown_parameters(owner):
    for path, methods in json.loads(openapi())["paths"].items():
        for method in map(str.upper, methods):
            if path.startswith("/api/"):
                url = re.sub(r"\{\w+\}", "none", path.removeprefix("/api/"))
                answer = owner.send(method, f"{url}?colour=red")
                assert answer.status_code == 400, (method, path)
                assert "colour" in answer.json()["fields"]
