"""Lets a typer app be a management command."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from django.core.management import BaseCommand

from project.management import homes
from wakeful.upkeep.setup import open_workspace
from wakeful.words import escaped

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]


def command_group(help: str) -> typer.Typer:
    """Make a command whose subcommands find the home open."""
    app = single_command()
    app.info.no_args_is_help = True

    @app.callback(help=help)
    def open_home(context: typer.Context) -> None:
        if homes.needs_a_home(context.obj):
            open_workspace(may_create=homes.makes_a_home(context.obj))

    return app


def single_command() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )


def as_command(app: typer.Typer) -> type[BaseCommand]:
    class Command(BaseCommand):
        def run_from_argv(self, argv: list[str]) -> None:
            app(argv[2:], prog_name=" ".join(argv[:2]), obj=argv[1:])

        def print_help(self, prog_name: str, subcommand: str) -> None:
            self.run_from_argv([prog_name, subcommand, "--help"])

    return Command


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in options.items() if value is not None}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([" ".join(escaped(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def yes_or_no(is_so: bool) -> str:
    return "yes" if is_so else "no"
