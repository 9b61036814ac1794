"""What a wake-up is waiting for, and why an event that came did not make it fire."""

from wakeful.db.ids import first_id_at
from wakeful.events.matching import match_in_words, mismatch
from wakeful.events.models import Event
from wakeful.events.sources import source_of
from wakeful.wakeups.models import HELD_WHILE, AfterResult, Wakeup
from wakeful.words import counted, in_words, listed

SHOWN = 5
RESULTS = {AfterResult.SUCCEEDED: "succeeds", AfterResult.FAILED: "fails", AfterResult.ANY: "ends"}


def awaited_in_words(wakeup: Wakeup) -> str:
    """A clause, such as "ci.done comes and result is red"."""
    came = f"{wakeup.on_event} comes"
    if wakeup.after:
        came = f"a run of {wakeup.after} {RESULTS[AfterResult(wakeup.after_result)]}"
    return f"{came} and {match_in_words(wakeup.match)}" if wakeup.match else came


def source_notes(wakeup: Wakeup) -> list[str]:
    if not (wakeup.on_event and (source := source_of(wakeup.on_event))):
        return []
    if wakeup.on_event != source.name and source.kind == source.Kind.PLAIN:
        return [f"This name is kept for the source {source}, whose events are all called {source}."]
    if not source.conversations.filter(pk=wakeup.conversation_id).exists():
        return [
            f"This conversation does not hear the source {source}. An operator can run: "
            f"wakeful source update {source} --join {wakeup.conversation_id}"
        ]
    if wakeup.on_event == source.name and source.kind in (source.Kind.GITHUB, source.Kind.GITLAB):
        return [f"The events of {source} have a type in their name, such as {source}.push."]
    return []


def events_in_words(wakeup: Wakeup, may_quote: bool) -> list[str]:
    """The latest events of its name since it was set, and what came of each."""
    if not wakeup.takes_events:
        return []
    since = first_id_at("evt", wakeup.created_at)
    heard = Event.objects.filter(conversations=wakeup.conversation_id, pk__gte=since)
    names = [f"{wakeup.after}.{each}" for each in RESULTS] if wakeup.after else [wakeup.on_event]
    if events := list(heard.filter(name__in=names)[:SHOWN]):
        return [
            f"{in_words(each.received_at, wakeup.zone)}: {each.name} came. "
            + fate_of(wakeup, each, may_quote)
            for each in events
        ]
    others = dict.fromkeys(heard.values_list("name", flat=True)[:100] if wakeup.on_event else ())
    instead = f" These have: {listed([*others][:10])}." if others else ""
    return [f"None has come since it was set.{instead}"]


def fate_of(wakeup: Wakeup, event: Event, may_quote: bool) -> str:
    if wakeup.id not in event.matched:
        if wakeup.after and wakeup.after_result not in (event.data["result"], AfterResult.ANY):
            return "It waits for another result."
        if why_not := mismatch(wakeup.match, event.data, may_quote=may_quote):
            return f"It did not match: {why_not}."
        return "It was not waiting for that then."
    if waiting := next((each for each in wakeup.heard or () if each["event"] == event.id), None):
        held = f" It is held while {HELD_WHILE[wakeup.hold]}." if wakeup.hold else ""
        return f"It matched, and waits to be fired ({counted(waiting['count'], 'event')}).{held}"
    if firing := wakeup.firings.filter(event_id=event.id).first():
        return f"It matched, and was {firing.outcome}. {firing.reason}".strip()
    return "It matched, and a later one stands for it."
