"""Works out a rule's times, for previews, confirmations and firing alike. Callers pass in `now`."""

from functools import lru_cache

from wakeful.timing.cron import Cron
from wakeful.timing.instants import parse_instant, rfc3339
from wakeful.timing.recurrence import Recurrence
from wakeful.timing.rules import Backlog, Interval, NoTimes, Once, Rule
from wakeful.timing.shapes import Shape, parse_quiet_hours
from wakeful.timing.zones import find_zone, read_zone

__all__ = [
    "RULE_TYPES",
    "Backlog",
    "Cron",
    "Interval",
    "NoTimes",
    "Once",
    "Recurrence",
    "Rule",
    "Shape",
    "find_zone",
    "load_rule",
    "parse_instant",
    "parse_quiet_hours",
    "read_zone",
    "rfc3339",
]

RULE_TYPES: dict[str, type[Rule]] = {
    Once.type: Once,
    Cron.type: Cron,
    Interval.type: Interval,
    Recurrence.type: Recurrence,
    NoTimes.type: NoTimes,
}


@lru_cache(maxsize=4096)
def load_rule(type: str, spec: str, zone: str) -> Rule:
    """Rebuild a stored rule from its type, its `spec` and the name of its zone."""
    return RULE_TYPES[type].from_spec(spec, find_zone(zone))
