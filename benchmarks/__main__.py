import argparse
import os
import platform
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.aged import aged
from benchmarks.chart import chart
from benchmarks.events import events
from benchmarks.language import language
from benchmarks.limits import limits
from benchmarks.loads import LOADS
from benchmarks.moving import moving
from benchmarks.pages import pages
from benchmarks.products import batch, briefings, slow_agent, users
from benchmarks.questions import step_on_page, waiting_questions
from benchmarks.races import CONTENDERS, RACES, Figures
from benchmarks.serving import creates, crowd, footprint
from benchmarks.sqlite import sqlite_burst
from benchmarks.terminal import terminal
from wakeful.upkeep.setup import open_workspace

OTHERS = (
    *(sqlite_burst, creates, crowd, footprint, events, batch, briefings, slow_agent, users),
    *(pages, aged, terminal, language, limits, moving, step_on_page, waiting_questions),
)
MEASURES = {measure.__name__: measure for measure in (*RACES, *LOADS, *OTHERS)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--only", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="An SVG file for the rates.")
    options, panels = parser.parse_args(), defaultdict(dict)
    open_workspace()
    print(f"{platform.machine()}, {os.cpu_count()} cores; median (range) of {options.rounds}")
    for name in options.measures or MEASURES:
        measure = MEASURES[name]
        entrants = {each: partial(measure, CONTENDERS[each]) for each in options.only}
        print(f"\n{name}: {measure.__doc__}", flush=True)
        figures = _run(entrants if measure in RACES else {"wakeful": measure}, options.rounds)
        for (unit, contender), values in figures:
            spread = f"({min(values):,.1f} to {max(values):,.1f})"
            print(f"  {unit:40}{contender:15}{median(values):10,.1f}  {spread}", flush=True)
            if measure in RACES and unit.endswith("a second"):
                panels[f"{name.replace('_', ' ').capitalize()}: {unit}"][contender] = median(values)
    if options.chart:
        options.chart.write_text(chart(panels))


def _run(entrants: dict[str, Callable[[], Figures]], rounds: int) -> list:
    figures = defaultdict(list)
    # Interleaved, so that a slow spell of the machine falls on all alike.
    for _ in range(rounds):
        for contender, measure in entrants.items():
            for unit, value in measure().items():
                figures[unit, contender].append(value)
    return sorted(figures.items(), key=lambda item: item[0][0])


main()
