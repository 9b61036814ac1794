import argparse
import os
import platform
from collections import defaultdict
from statistics import median

from benchmarks.contenders import CONTENDERS
from benchmarks.measures import MEASURES
from wakeful.workspace import open_workspace


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--only", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    open_workspace()
    print(f"{platform.machine()}, {os.cpu_count()} cores; median (range) of {options.rounds}")
    for name in options.measures or MEASURES:
        figures: dict[tuple[str, str], list[float]] = defaultdict(list)
        # Interleaved, so that a slow spell of the machine falls on all alike.
        for _ in range(options.rounds):
            for contender in options.only:
                for unit, value in MEASURES[name](CONTENDERS[contender]).items():
                    figures[unit, contender].append(value)
        print(f"\n{name}: {MEASURES[name].__doc__}")
        for (unit, contender), values in sorted(figures.items(), key=lambda item: item[0][0]):
            spread = f"({min(values):,.1f} to {max(values):,.1f})"
            print(f"  {unit:34}{contender:15}{median(values):10,.1f}  {spread}", flush=True)


main()
