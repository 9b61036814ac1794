"""How a wake-up was before an edit that awaits approval, so that the edit can be undone."""

from copy import copy
from datetime import datetime
from typing import Any

from wakeful.conversations.posting import Post
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.steps import COLUMNS, Step, onward

FIELDS = [each for each in Wakeup._meta.concrete_fields if each.name != "replaced"]


def snapshot(wakeup: Wakeup) -> dict[str, Any]:
    values = {each.attname: getattr(wakeup, each.attname) for each in FIELDS}
    return {n: v.isoformat() if isinstance(v, datetime) else v for n, v in values.items()}


def undone(wakeup: Wakeup, post: Post) -> Step:
    before = copy(wakeup)
    for each in FIELDS:
        # A column that is newer than the snapshot stays as it is.
        if each.attname in (wakeup.replaced or {}):
            setattr(before, each.attname, each.to_python(wakeup.replaced[each.attname]))
    others = {f.attname: getattr(before, f.attname) for f in FIELDS if f.attname not in COLUMNS}
    return Step(onward(before), posts=[post], restored=others | {"id": wakeup.id, "replaced": None})
