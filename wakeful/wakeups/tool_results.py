"""What the tools of every kind answer, and the arguments that they share."""

from collections.abc import Mapping, Sequence
from typing import Any

from wakeful.api.inputs import Choice, Input, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.timing.words import in_words
from wakeful.tools.registry import Result
from wakeful.wakeups.models import ACTIVE, ALL, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import POLICIES, W, policy_of

MOST_LISTED = 100


class Listing(Input):
    status = Choice([*Status.values, ALL], required=False, help_text="Default: all still to fire.")


class ConversationListing(Listing):
    conversation = Text(required=False, help_text="Its id or name. By default, where you are.")


def one(wakeup: Wakeup, notes: Sequence[str] = ()) -> Result:
    data = dict(policy_of(wakeup).serializer(wakeup, context={"notes": notes}).data)
    result = {wakeup.kind: data, "local_time": in_words(wakeup.due_at, wakeup.zone)}
    return _warning(result, data["warnings"])


def many(wakeups: WakeupQuerySet[W], status: str | None) -> Result:
    chosen = wakeups.with_status(status) if status else wakeups.active()
    # Of a long history, the latest are wanted.
    latest_first = status is not None and status not in ACTIVE
    rows = list((chosen.reverse() if latest_first else chosen).with_names()[: MOST_LISTED + 1])
    cut = [f"Only {MOST_LISTED} are shown."] if len(rows) > MOST_LISTED else []
    rows = sorted(rows[:MOST_LISTED], key=lambda row: row.due_at)
    shown = POLICIES[wakeups.model.KIND].serializer
    data = [_brief(each) for each in shown(rows, many=True).data]
    warnings = dict.fromkeys(warning for each in data for warning in each.get("warnings", ()))
    return _warning({f"{wakeups.model.KIND}s": data}, [*cut, *list(warnings)[:5]])


def in_conversation(
    caller: Caller, wakeups: WakeupQuerySet[W], arguments: Values
) -> WakeupQuerySet[W]:
    """A person who names none means all of theirs."""
    if caller.agent or "conversation" in arguments:
        conversation = caller.conversation_to_act_in(arguments.get("conversation"))
        return wakeups.filter(conversation=conversation)
    return wakeups


def _warning(result: Result, warnings: Sequence[str]) -> Result:
    return result | ({"warning": " ".join(warnings)} if warnings else {})


def _brief(shown: Mapping[str, Any]) -> dict[str, Any]:
    """A long list is a model's context spent, so what is unset is left out of it."""
    return {name: value for name, value in shown.items() if value is not None and value != ""}
