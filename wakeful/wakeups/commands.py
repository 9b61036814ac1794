"""The chat commands that work on a wake-up of any kind."""

from functools import partial

from django.db.models import Q
from django.utils import timezone

from wakeful.conversations.commands import TOPICS, Typed, command
from wakeful.conversations.models import Message
from wakeful.errors import Invalid, NotFound, quote
from wakeful.timing.words import in_words, seconds_in
from wakeful.wakeups.confirmations import coming_times
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import find_wakeup
from wakeful.wakeups.verbs import VERBS
from wakeful.wakeups.why import why

TOPICS["wakeups"] = "Where ID is optional, it is by default the one that last posted here."
HELP = {
    "cancel ID": "Cancels a reminder, a timer or a schedule.",
    "pause ID": "Pauses one.",
    "resume ID": "Resumes one. Repeats that fell in the pause are left out.",
    "run ID": "Runs one now, once more than it would.",
    "snooze [ID] [30m]": "Has one come again in a while.",
    "done [ID]": "Stops its nagging, or else ends it.",
    "approve ID": "Approves what an agent asked for.",
    "deny ID": "Denies it.",
}


def steer(name: str, typed: Typed) -> str:
    id, _, rest = " ".join(typed.rest.split()).partition(" ")
    if name == "snooze" and seconds_in(typed.rest):
        id, rest = "", typed.rest
    if not id and name not in ("snooze", "done"):
        raise Invalid(f"Say which, as in `!{name} sch_4f2k9q`.")
    verb, wakeup = VERBS[name], _here(typed, id)
    wakeup = verb.operation(typed.caller, wakeup, _arguments(name, rest))
    coming = [
        f"It is next due {in_words(t, wakeup.zone)}."
        for t in coming_times(wakeup, timezone.now(), 1)
    ]
    return " ".join([*(verb.notes(wakeup) or [f"{verb.done} `{wakeup.id}`."]), *coming])


@command("!why [ID]", topic="wakeups")
def explain(typed: Typed) -> str:
    """Says why it did or didn't fire."""
    return str(why(_here(typed, typed.rest), timezone.now()))


def _here(typed: Typed, id: str) -> Wakeup:
    """Only this conversation's, since the answer is for all here to read."""
    conversation_id = typed.message.conversation_id
    if not id:
        seen = Message.objects.filter(conversation=conversation_id, silent=False)
        thread = typed.message.thread_id
        here = seen.filter(Q(thread=thread) | Q(pk=thread), wakeup_id__isnull=False)
        if not (id := here.order_by("-id").values_list("wakeup_id", flat=True).first() or ""):
            raise Invalid("No wake-up has posted here, so give its id.")
    wakeup = find_wakeup(typed.caller, id)
    if wakeup.conversation_id != conversation_id:
        raise NotFound(f"{quote(id)} is not in this conversation.")
    return wakeup


def _arguments(name: str, rest: str) -> dict[str, object]:
    if name != "snooze":
        return {"reason": rest} if rest and name != "cancel" else {}
    if rest and not seconds_in(rest):
        raise Invalid(f"{quote(rest)} is not a length of time. Write it like 30m, 2h or 1d.")
    return {"seconds": seconds_in(rest)}


for usage, words in HELP.items():
    verb = usage.split()[0]
    body = partial(steer, verb)
    body.__doc__ = words
    command(f"!{usage}", topic="wakeups")(body)
