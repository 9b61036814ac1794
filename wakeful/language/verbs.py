"""The words after a verb, as in "postpone 30m" or "pause until Monday"."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from wakeful.errors import Invalid, quote
from wakeful.language.reading import read_length
from wakeful.timing import rfc3339
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.words import seconds_in


def arguments_of(verb: str, typed: str, now: datetime) -> dict[str, Any]:
    """A verb's fields, from a length of time such as "30m", or from a time such as "5pm"."""
    words = re.sub(r"(?i)^(?:until|till?|to|by|for)\s+|,? please$", "", typed.strip())
    if verb == "transfer":
        heir, *replaced = re.split(r"(?i)\s+instead of\s+", words, maxsplit=1)
        return {"to": heir, "instead_of": "".join(replaced)}
    length = read_length(words, UTC, now) if words else None
    seconds = min(
        seconds_in(words) or int(length.total_seconds() if length else 0), LONGEST_SECONDS
    )
    is_an_hour = re.fullmatch(r"(?i)(?:until|till?|to)\s+[0-9]{1,2}", typed.strip())
    at = f"at {words}" if is_an_hour else words
    if verb == "pause":
        return {"until": rfc3339(now + timedelta(seconds=seconds)) if seconds else at}
    if verb == "snooze" and words and not seconds:
        raise Invalid(f"{quote(typed)} is not a length of time. Write it like 30m, 2h or 1d.")
    if verb == "postpone" and (not at or at.isdigit()):
        raise Invalid("Say by how much or to when, such as 30m or tomorrow at 9.")
    if verb in ("snooze", "postpone"):
        return {"seconds": seconds} if seconds else {"at": at} if at else {}
    return {}
