"""Input fields for an agent's program and roots, which only the host's command line may set."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from rest_framework import serializers

from wakeful.api.inputs import Choice, Input, Several, Text
from wakeful.errors import quote
from wakeful.runners.table import NAMED_RUNNERS

SHELL_ONLY = {"|", "||", "&&", ";", ">", ">>", "<", "2>&1", "&"}


class CommandLine(Text):
    """A command, split as a shell would. File paths become absolute, since it runs elsewhere."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            program, *arguments = shlex.split(super().to_internal_value(data))
        except ValueError as error:
            raise serializers.ValidationError(f"The command can't be parsed: {error}.") from None
        if operators := SHELL_ONLY.intersection(arguments):
            raise serializers.ValidationError(
                f"The command runs without a shell, so {operators.pop()} won't work. Use sh -c '…'."
            )
        return [_find_program(program), *map(_absolute_if_a_file, arguments)]


class Folder(Text):
    """A folder, stored with symlinks resolved so that a later symlink can't redirect it."""

    def __init__(self) -> None:
        super().__init__(trim_whitespace=False)

    def to_internal_value(self, data: Any) -> str:
        typed = super().to_internal_value(data)
        with suppress(OSError, RuntimeError):
            if (path := Path(typed).expanduser().resolve()).is_dir():
                return str(path)
        raise serializers.ValidationError(f"{quote(typed)} is not a folder.")


class ProgramInput(Input):
    roots = serializers.ListField(child=Folder(), required=False, max_length=100)
    command = CommandLine(required=False)
    preset = Choice(NAMED_RUNNERS, required=False)
    unasked = serializers.BooleanField(required=False)
    pass_env = Several(child=serializers.RegexField(r"^\w+$"), required=False, max_length=100)


def _find_program(name: str) -> str:
    found = shutil.which(Path(name).expanduser() if name.startswith("~/") else name)
    if not found:
        hint = " Hand it a variable with --pass-env NAME." if "=" in name else ""
        shown = quote(name.partition("=")[0])
        raise serializers.ValidationError(f"{shown} is not a program that can be run here.{hint}")
    return str(Path(found).absolute())


def _absolute_if_a_file(word: str) -> str:
    try:
        path = Path(word).expanduser()
        return str(path.absolute()) if path.is_file() else word
    # The word is too long for a path, or has ~ with an unknown user.
    except (OSError, RuntimeError):
        return word
