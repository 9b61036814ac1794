"""Print to the terminal. Text from the server is never treated as markup or as escape codes."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wakeful import exact_json
from wakeful.words import escaped

ENDLESS = 100_000
GAP = 2
UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


@cache
def console() -> Console:
    """Return the console. Output to a pipe is not wrapped, unless COLUMNS is set."""
    is_terminal = sys.stdout.isatty()
    return Console(
        force_terminal=is_terminal,
        color_system="auto" if is_terminal and not os.environ.get("NO_COLOR") else None,
        width=None if is_terminal or os.environ.get("COLUMNS") else ENDLESS,
    )


def text(value: object, style: str = "") -> Text:
    return Text(escaped(value).expandtabs(4), style)


def line(value: object, style: str = "") -> Text:
    return text(" ".join(escaped(value).split()), style)


def show(*parts: Text | str, indent: int = 0) -> None:
    """Print one paragraph, wrapped to the terminal."""
    paragraph = Text.assemble(*(text(p) if isinstance(p, str) else p for p in parts))
    _print(Padding(paragraph, (0, 0, 0, indent), expand=False))


def show_json(value: object, *, on_one_line: bool = False) -> None:
    print(exact_json.dumps(value, indent=None if on_one_line else 2), flush=True)


def complain(sentence: str) -> None:
    lines = escaped(sentence).split("\n")
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        lines = [textwrap.fill(each, width, subsequent_indent="  ") for each in lines]
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def show_facts(facts: Iterable[tuple[str, Text | str]], indent: int = 0) -> None:
    """Print labels and values in two columns, leaving out the empty values."""
    grid = Table.grid(padding=(0, GAP))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in facts:
        if value:
            grid.add_row(text(label), text(value) if isinstance(value, str) else value)
    _print(Padding(grid, (0, 0, 0, indent), expand=False))


def show_table(columns: Mapping[str, Sequence[Text]], flexible: Sequence[str]) -> None:
    """Print a table, one line to a row. To make it fit, cut the widest `flexible` columns."""
    widths = {name: max(map(cell_len, [name, *map(str, c)])) for name, c in columns.items()}
    room = console().width - GAP * (len(columns) - 1)
    for name in flexible:
        widths[name] = min(widths[name], room)
    while sum(widths.values()) > room:
        widest = max(flexible, key=widths.__getitem__)
        if widths[widest] <= 4:
            break
        widths[widest] -= 1
    # Lay the rows out by hand, since rich's Table takes a millisecond for each.
    for row in [[Text(name, "dim") for name in columns], *zip(*columns.values(), strict=True)]:
        for cell, width in zip(row, widths.values(), strict=True):
            cell.truncate(width, overflow="ellipsis", pad=cell is not row[-1])
        console().print(Text(" " * GAP).join(row), soft_wrap=True)


def local(instant: str, *, with_day: bool = False) -> str:
    """Format an instant in the local zone, with only as much of the date as is needed."""
    then, now = datetime.fromisoformat(instant).astimezone(), datetime.now().astimezone()
    time, days = f"{then:%H:%M}", (then.date() - now.date()).days
    if not with_day and 0 <= days < 7:
        return f"{then:%a} {time}" if days else time
    date = f"{then.day} {then:%b}" + ("" if then.year == now.year else f" {then.year}")
    return f"{then:%a} {date} {time}" if with_day else f"{date} {time}"


def relative(instant: str) -> str:
    """Format an instant relative to now, as in "in 2h" or "5m ago"."""
    ahead = (datetime.fromisoformat(instant) - datetime.now(UTC)).total_seconds()
    if abs(ahead) < 1:
        return "now"
    unit, size = next((unit, size) for unit, size in UNITS if abs(ahead) >= size * 1.5 or size == 1)
    length = f"{round(abs(ahead) / size)}{unit}"
    return f"in {length}" if ahead > 0 else f"{length} ago"


def moment(instant: str) -> str:
    return f"{local(instant, with_day=True)} ({relative(instant)})"


def _print(renderable: RenderableType) -> None:
    """Print without the trailing spaces that rich pads lines with, since people copy them."""
    for segments in console().render_lines(renderable, pad=False):
        printed = Text.assemble(*((each.text, each.style or "") for each in segments))
        printed.rstrip()
        console().print(printed, soft_wrap=True)
