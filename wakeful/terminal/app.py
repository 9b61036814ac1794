"""The everyday commands as one program, whose help also lists those of the host."""

import io
import sys
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from wakeful.errors import Refusal
from wakeful.terminal import output, views
from wakeful.terminal.commands import files, looking, setting, steering
from wakeful.terminal.flags import FOR_ADD, FOR_EDIT, flag_of
from wakeful.terminal.server import ServerRefusal

GROUPS: dict[str, list[Callable[..., None]]] = {
    "Every day": [
        *(setting.add, looking.ls, looking.show, looking.logs),
        *(setting.say, looking.status, setting.edit),
    ],
    "Steer a wake-up": [
        *(steering.pause, steering.resume, steering.run, steering.skip, steering.postpone),
        *(steering.snooze, steering.done, steering.cancel, steering.retry),
        *(steering.approve, steering.deny),
    ],
    "In a file": [files.export, files.apply],
}
COMMANDS = {command.__name__: command for group in GROUPS.values() for command in group}

ABOUT = "Wakeful is the alarm clock for AI agents."
EPILOG = """\b
`wakeful COMMAND --help` tells more. Django's commands work too: `wakeful help`.
Data is kept in WAKEFUL_HOME, by default your user's data folder.
For a server elsewhere, set WAKEFUL_URL and WAKEFUL_TOKEN."""


class GroupedCommands(TyperGroup):
    """Typer groups commands only in its boxed help, which is slow to load."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            row = name.ljust(8), command.get_short_help_str(formatter.width - 12)
            groups.setdefault(getattr(command, "rich_help_panel", ""), []).append(row)
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        self.format_commands(ctx, formatter)
        records = [param.get_help_record(ctx) for param in self.get_params(ctx)]
        with formatter.section("Options"):
            formatter.write_dl([record for record in records if record])


def build(on_the_host: Mapping[str, Mapping[str, str]], only: str | None = None) -> typer.Typer:
    """`on_the_host` has the summaries of the other commands, by group."""
    app = typer.Typer(
        cls=GroupedCommands,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback(help=ABOUT, epilog=EPILOG)(lambda: None)
    for title, commands in GROUPS.items():
        for command in commands:
            if only in (None, command.__name__):
                app.command(rich_help_panel=title)(command)
    for title, summaries in on_the_host.items():
        for name, summary in summaries.items():
            app.command(name, help=summary, rich_help_panel=title)(lambda: None)
    return app


def run(app: typer.Typer, arguments: list[str]) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="wakeful")
    except Refusal as refusal:
        output.complain(f"wakeful: {views.in_own_words(_by_flag(refusal))}")
    except PermissionError as error:
        output.complain(f"wakeful: This user may not use {error.filename}. Set WAKEFUL_TOKEN.")
    sys.exit(1)


def _by_flag(refusal: Refusal) -> str:
    """The server blames fields, and the person has typed flags."""
    if not isinstance(refusal, ServerRefusal) or not refusal.fields:
        return refusal.detail
    blamed: dict[str, list[str]] = {}
    for field, sentences in refusal.fields.items():
        said = " ".join(sentences)
        said = "This kind of wake-up has no such option." if "no such field" in said else said
        is_a_flag = field in (*FOR_ADD, *FOR_EDIT) and flag_of(field) in " ".join(sys.argv)
        blamed.setdefault(said, []).extend([flag_of(field)] if is_a_flag else [])
    return " ".join(f"{', '.join(flags)}: {s}" if flags else s for s, flags in blamed.items())
