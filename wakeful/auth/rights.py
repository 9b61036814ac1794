"""The rights that operations ask for. `Caller.require` decides whether a caller has one."""

from enum import StrEnum
from typing import NamedTuple


class Holder(StrEnum):
    PERSON = "a person"
    OPERATOR = "an operator"
    LASTING_KEY = "an agent's own lasting key"
    RUN = "a run"


class Right(NamedTuple):
    to: str
    """The words that complete "Only a person may …"."""
    holders: tuple[Holder, ...] = ()
    """Who has the right. Empty means that anyone has it, over what they can see."""
    group: str = ""
    """The tool group that an agent needs."""
    tool: str = ""
    """The tool that a run with `allowed_tools` must have, even if it calls through REST."""
    writes: bool = True


PEOPLE, OPERATORS, LASTING_KEYS = (Holder.PERSON,), (Holder.OPERATOR,), (Holder.LASTING_KEY,)
RUNS = (Holder.RUN,)
NO_TOOL = "none"
"""The `tool` of a right that has no tool. A run with `allowed_tools` never has such a right."""

READ = Right("read", writes=False)
CHANGE = Right("change anything")
SAY = Right("post a message")
SET_ZONE = Right("change a time zone", tool=NO_TOOL)
EMIT = Right("send an event", tool="emit_event")

DECIDE = Right("approve, deny or hand over", PEOPLE)
ANSWER = Right("answer a run's question", PEOPLE + LASTING_KEYS)
CANCEL_RUN = Right("cancel a run", PEOPLE)
RETRY_RUN = Right("retry a run", PEOPLE + LASTING_KEYS)
KEEP_CONVERSATIONS = Right("start, change or leave a conversation", PEOPLE)
PAUSE_ALL = Right("pause or resume everything", PEOPLE)
SEE_INBOX = Right("have an inbox", PEOPLE, writes=False)
HOLD_KEYS = Right("list, make or revoke keys", PEOPLE, writes=False)

ACT_FOR_USERS = Right("act for a product's user", LASTING_KEYS)
CLAIM_RUNS = Right("claim runs", LASTING_KEYS)
ERASE_USER = Right("erase a user", OPERATORS + LASTING_KEYS)
EXPORT_USER = Right("export a user", OPERATORS + LASTING_KEYS, writes=False)
RETRY_IN_BULK = Right("retry runs in bulk", OPERATORS + LASTING_KEYS)

OVERSEE = Right("look at the whole workspace", OPERATORS, writes=False)
GRANT = Right("give a wake-up permissions or variables", OPERATORS)
ALLOW = Right("allow a run's call", OPERATORS)
MANAGE = Right("manage the workspace", OPERATORS)
