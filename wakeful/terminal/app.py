"""The everyday commands as one program, whose help also lists those of the host."""

import atexit
import gc
import io
import re
import sys
from collections.abc import Mapping
from typing import NoReturn

import click
from click.shell_completion import get_completion_class

from wakeful.errors import Refusal
from wakeful.terminal import output, views
from wakeful.terminal.commands import answering, files, looking, records, setting, status, steering
from wakeful.terminal.flags import FOR_ADD, FOR_EDIT, flag_of
from wakeful.terminal.server import ServerRefusal


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, names and ids.

    \b
      In ~/.bashrc:    eval "$(wakeful completion bash)"
      In ~/.zshrc:     eval "$(wakeful completion zsh)"
      In config.fish:  wakeful completion fish | source
    """
    if script := get_completion_class(shell):
        print(script(context.find_root().command, {}, "wakeful", "_WAKEFUL_COMPLETE").source())


GROUPS = {
    "Every day": [
        *(setting.add, looking.ls, looking.show, looking.logs),
        *(setting.say, status.status, setting.edit, setting.emit, looking.events),
    ],
    "Steer a wake-up": [
        *(steering.pause, steering.resume, steering.run, steering.skip, steering.postpone),
        *(steering.snooze, steering.done, steering.cancel, steering.retry),
        steering.transfer,
    ],
    "When an agent asks": [answering.answer, answering.approve, answering.deny],
    "Look back": [records.report, records.audit],
    "Files and the shell": [files.export, files.apply, setting.moved_from, completion],
}
COMMANDS = {str(command.name): command for group in GROUPS.values() for command in group}

ABOUT = "Wakeful is the alarm clock for AI agents. ID may be an id, the start of an id, or a name."
EPILOG = """\b
`wakeful COMMAND --help` has details. `wakeful help --commands` lists Django's.
Data is kept in WAKEFUL_HOME, by default your user's data folder.
For a server elsewhere, set WAKEFUL_URL and WAKEFUL_TOKEN."""


class Program(click.Group):
    """The everyday commands. Its help also lists those of the host, from their summaries."""

    def __init__(self, on_the_host: Mapping[str, Mapping[str, tuple[str, str]]]) -> None:
        self.groups = GROUPS | {
            title: [click.Command(name, help=summary) for name, (_, summary) in group.items()]
            for title, group in on_the_host.items()
        }
        commands = [command for group in self.groups.values() for command in group]
        settings = {"help_option_names": ["--help", "-h"]}
        super().__init__("wakeful", commands, help=ABOUT, epilog=EPILOG, context_settings=settings)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self.groups.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(64)) for each in commands]
                )


def run(program: Program, arguments: list[str]) -> NoReturn:
    atexit.register(gc.freeze)  # Python's last sweep of its objects takes a tenth of a command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _check_dashes(arguments)
        program(arguments, prog_name="wakeful")
    except Refusal as refusal:
        output.complain(f"wakeful: {views.in_own_words(_by_flag(refusal))}")
    except PermissionError as error:
        output.complain(f"wakeful: This user may not use {error.filename}. Set WAKEFUL_TOKEN.")
    sys.exit(1)


def _check_dashes(arguments: list[str]) -> None:
    """Refuse an option whose -- an editor has turned into a dash. It would be taken for words."""
    command = COMMANDS.get(arguments[0])
    flags = {flag for each in (command.params if command else ()) for flag in each.opts}
    for name in re.findall(r"(?<!\S)-?[\u2010-\u2015\u2212]+-?([a-z-]+)", " ".join(arguments)):
        if f"--{name}" in flags:
            raise Refusal(f"--{name} is written with a long dash. Type two plain hyphens.")


def _by_flag(refusal: Refusal) -> str:
    """Word a refusal by the flags that the person typed, where the server names fields."""
    if not isinstance(refusal, ServerRefusal) or not refusal.fields:
        return refusal.detail
    blamed: dict[str, list[str]] = {}
    for field, sentences in refusal.fields.items():
        said = " ".join(sentences)
        said = "This kind of wake-up has no such option." if "no such field" in said else said
        is_a_flag = field in (*FOR_ADD, *FOR_EDIT) and flag_of(field) in " ".join(sys.argv)
        blamed.setdefault(said, []).extend([flag_of(field)] if is_a_flag else [])
    return " ".join(f"{', '.join(flags)}: {s}" if flags else s for s, flags in blamed.items())
