"""A program to run, as typed on the host's command line."""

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
    """Split as a shell would. Files get their full paths, since it runs in another folder."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            program, *arguments = shlex.split(super().to_internal_value(data))
        except ValueError as error:
            raise serializers.ValidationError(f"It can't be split into words: {error}.") from None
        if operators := SHELL_ONLY.intersection(arguments):
            raise serializers.ValidationError(
                f"No shell runs it, so {operators.pop()} would mean nothing. Use sh -c '…'."
            )
        return [_find_program(program), *map(_anchored, arguments)]


class Folder(Text):
    """Stored with its links resolved, so that a link made later leads nowhere new."""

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
    if not (found := shutil.which(Path(name).expanduser() if name.startswith("~/") else name)):
        hint = " Hand it a variable with --pass-env NAME." if "=" in name else ""
        shown = quote(name.partition("=")[0])
        raise serializers.ValidationError(f"{shown} is not a program that can be run here.{hint}")
    return str(Path(found).absolute())


def _anchored(word: str) -> str:
    try:
        path = Path(word).expanduser()
        return str(path.absolute()) if path.is_file() else word
    except (OSError, RuntimeError):  # Too long for a name, or ~ with no such user: no file.
        return word
