"""A wake-up's description, what became of its events, and warnings of why it might not fire."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter

from wakeful.accounts.models import Principal
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import GeneralPause
from wakeful.conversations.queries import pauses_beyond
from wakeful.conversations.rosters import Roster
from wakeful.db import clock
from wakeful.db.ids import first_id_at
from wakeful.events.inputs import match_in_words, mismatch
from wakeful.events.models import Event
from wakeful.events.sources import source_of
from wakeful.runners.base import NoRunner, PullRunner
from wakeful.timing import Once
from wakeful.timing.descriptions import rule_in_words, until_in_words
from wakeful.timing.public_holidays import doubt_about, has_parts
from wakeful.tools.registry import is_within, narrowed
from wakeful.wakeups import queries
from wakeful.wakeups.due_times import pace_of
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.forecast import coming_times, outlook_for
from wakeful.wakeups.explain.report import budget_notes
from wakeful.wakeups.models import (
    HELD_WHILE,
    AfterResult,
    BrokenRule,
    Ending,
    Hold,
    Pause,
    Status,
    Wakeup,
)
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, duration_in_words, in_words, listed, sentences, wall_in_words

SHOWN = 5
RESULTS = {AfterResult.SUCCEEDED: "succeeds", AfterResult.FAILED: "fails", AfterResult.ANY: "ends"}

NO_PASSWORD = "An address in its text has *** in place of a password. Put the password in."
NO_CLUSTER = (
    "No cluster is running, so it will not fire until one is. "
    "Start `wakeful serve` or `wakeful worker`."
)

ALIKE = attrgetter(
    *("conversation_id", "kind", "text", "agent_id", "until", "max_runs"),
    *("on_event", "after", "after_result", "data_json"),
)


def awaited_in_words(wakeup: Wakeup) -> str:
    """Describe the awaited event in a clause, such as "ci.done comes and result is red"."""
    came = f"{wakeup.on_event} comes"
    if wakeup.after:
        came = f"a run of {wakeup.after} {RESULTS[AfterResult(wakeup.after_result)]}"
    return f"{came} and {match_in_words(wakeup.match)}" if wakeup.match else came


def source_notes(wakeup: Wakeup) -> list[str]:
    source = source_of(wakeup.on_event) if wakeup.on_event else None
    if not source:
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
    """Describe the latest awaited events since the wake-up was set, and what came of each."""
    if not wakeup.takes_events:
        return []
    since = first_id_at("evt", wakeup.created_at)
    heard = Event.objects.filter(conversations=wakeup.conversation_id, pk__gte=since)
    names = [f"{wakeup.after}.{each}" for each in RESULTS] if wakeup.after else [wakeup.on_event]
    events = list(heard.filter(name__in=names)[:SHOWN])
    if events:
        return [
            f"{in_words(each.received_at, wakeup.zone)}: {each.name} came. "
            + fate_of(wakeup, each, may_quote)
            for each in events
        ]
    others = dict.fromkeys(heard.values_list("name", flat=True)[:100] if wakeup.on_event else ())
    instead = f" Other events that came: {listed([*others][:10])}." if others else ""
    return [f"No such event has come since it was set.{instead}"]


def fate_of(wakeup: Wakeup, event: Event, may_quote: bool) -> str:
    if wakeup.id not in event.matched:
        if wakeup.after and wakeup.after_result not in (event.data["result"], AfterResult.ANY):
            return "It waits for another result."
        if why_not := mismatch(wakeup.match, event.data, may_quote=may_quote):
            return f"It did not match: {why_not}."
        return "It was not waiting for that then."
    waiting = next((each for each in wakeup.heard or () if each["event"] == event.id), None)
    if waiting:
        held = f" It is held while {HELD_WHILE[wakeup.hold]}." if wakeup.hold else ""
        return f"It matched, and waits to be fired ({counted(waiting['count'], 'event')}).{held}"
    if firing := wakeup.firings.filter(event_id=event.id).first():
        return f"It matched, and was {firing.outcome}. {firing.reason}".strip()
    return "It matched, and was merged with a later event."


def description_of(wakeup: Wakeup) -> str:
    """Describe the wake-up's rule, with its limits, exceptions and any postponement."""
    try:
        parts = [_when(wakeup)]
    except BrokenRule as error:
        return str(error)
    if wakeup.until and wakeup.recurring:
        parts.append(until_in_words(wakeup.until.astimezone(wakeup.zone)))
    if wakeup.until_done:
        parts.append(f"until it is done, at most {counted(wakeup.most_runs or 0, 'time')}")
    elif wakeup.most_runs and wakeup.recurring:
        parts.append(counted(wakeup.most_runs, "time"))
    if wakeup.quiet_hours:
        parts.append(f"quiet {wakeup.quiet_hours}")
    if wakeup.holidays:
        parts.append(f"except the public holidays of {wakeup.holidays}")
    if wakeup.spread_seconds and wakeup.offset:
        parts.append(f"spread to {duration_in_words(wakeup.offset.total_seconds())} later")
    if later := wakeup.postponed_to:
        parts.append(f"postponed to {wall_in_words(later.astimezone(wakeup.zone))}")
    return ", ".join(parts)


def _when(wakeup: Wakeup) -> str:
    rule = wakeup.rule
    times = rule_in_words(rule) if wakeup.runs else wakeup.timetable.describe()
    if wakeup.back_to_back:
        return "Back to back"
    if isinstance(rule, Once) and wakeup.until_done:
        pace = duration_in_words(pace_of(wakeup).total_seconds())
        return f"On {in_words(rule.at, rule.zone)}, then {pace} after each run"
    if not wakeup.takes_events:
        return times
    awaited = awaited_in_words(wakeup)
    if isinstance(rule, Once):
        return f"Once, when {awaited}, or on {in_words(rule.at, rule.zone)} at the latest"
    return f"Each time {awaited}" if wakeup.has_no_times else f"{times}, and each time {awaited}"


def standing_warnings(
    wakeup: Wakeup,
    roster: Roster,
    cluster_is_alive: bool = True,
    pauses: list[GeneralPause] | None = None,
) -> list[str]:
    """List what now keeps the wake-up from firing. Pass `pauses` to save a query for each row."""
    if wakeup.ending in (Ending.DENIED, Ending.UNDECIDED):
        return [f"It will not fire. {wakeup.reason}"]
    if not wakeup.is_active:
        return []
    if wakeup.status == Status.AWAITING_APPROVAL:
        warnings = [awaiting_in_words(wakeup, bool(roster.key))]
    elif wakeup.status == Status.PAUSED:
        rest = "" if wakeup.resume_at else "It will not fire until it is resumed."
        is_by_hand = wakeup.pause in (Pause.BY_HAND, Pause.BY_USER)
        warnings = [sentences("" if is_by_hand else "It is paused.", wakeup.reason, rest)]
    else:
        warnings = [*([] if cluster_is_alive else [NO_CLUSTER]), *_delays(wakeup, roster)]
    pauses = pauses_beyond(clock.now()) if pauses is None else pauses
    for pause in pauses:
        if pause.covers(wakeup.conversation_id):
            warnings.insert(0, pause.in_words(wakeup.zone, says_who=not roster.key))
    if wakeup.holidays:
        outlook = outlook_for([wakeup], clock.now(), pauses, {wakeup.conversation_id: roster})
        warnings += holiday_doubts(wakeup, coming_times(wakeup, clock.now(), outlook=outlook))
    return [*warnings, *filter(None, [_absent_agents_note(wakeup, roster)])]


def holiday_doubts(wakeup: Wakeup, times: Iterable[datetime]) -> list[str]:
    """Warn about the first year among these times whose holidays are not all known."""
    if not wakeup.holidays:
        return []
    years = sorted({time.astimezone(wakeup.zone).year for time in times})
    doubts = [doubt_about(wakeup.holidays, year) for year in years]
    return [doubt for doubt in doubts if doubt][:1]


def _absent_agents_note(wakeup: Wakeup, roster: Roster) -> str:
    """Warn if the wake-up mentions a former member, or is silent and wakes nobody.

    A silent wake-up that wakes nobody would look like one with nothing to report.
    """
    if wakeup.notify_only or not wakeup.is_active:
        return ""
    if wakes_nobody(wakeup, roster):
        return "It wakes nobody: mention an agent that is here, or give the conversation a lead."
    missing = [name for name in wakeup.mentions if name not in roster]
    return f"It mentions {listed(missing)}, no longer in the conversation." if missing else ""


def wakes_nobody(wakeup: Wakeup, roster: Roster) -> bool:
    return wakeup.silent and wakeup.is_active and not policy_of(wakeup).responders(wakeup, roster)


def narrowing_notes(wakeup: Wakeup, asked_for: list[str] | None) -> list[str]:
    if wakeup.allowed_tools == asked_for:
        return []
    tools = listed(wakeup.allowed_tools or ["none"])
    return [f"This run has only some tools, so the runs that it sets have no more: {tools}."]


def creation_notes(wakeup: Wakeup, roster: Roster) -> list[str]:
    """List the likely mistakes in a wake-up that has just been set or edited."""
    notes = [*wakeup.rule.warnings(), *budget_notes(wakeup, roster), *source_notes(wakeup)]
    if wakeup.holidays and has_parts(wakeup.holidays):
        notes.append(
            f"Only the nationwide holidays of {wakeup.holidays} are skipped. For a region's own, "
            "name it, as in DE-BY or GB-ENG."
        )
    if wakeup.lacks_a_password:
        notes.append(NO_PASSWORD)
    leader = wakeup.after and Wakeup.objects.filter(pk=wakeup.after).first()
    if leader and not is_within(wakeup.allowed_tools, leader.allowed_tools):
        tools = listed(narrowed(wakeup.allowed_tools, leader.allowed_tools) or ["none"])
        notes.append(
            f"{leader} has only some tools, so the runs that it sets off have no more: {tools}."
        )
    return notes if wakeup.notify_only else notes + _notes_on_responders(wakeup, roster)


def _notes_on_responders(wakeup: Wakeup, roster: Roster) -> list[str]:
    policy = policy_of(wakeup)
    participants, notes = policy.responders(wakeup, roster), []
    if not participants and not wakeup.mentions and not wakeup.silent:
        notes.append("No agent will answer: it mentions none, and the conversation has no lead.")
    strangers = [f"@{name}" for name in names_in(wakeup.text) if name not in roster]
    if strangers and not (wakeup.agent_id or roster.key):
        notes.append(f"Nobody here is called {listed(strangers[:5], 'or')}, so that is plain text.")
    off = [participant.name for participant in participants if not participant.autonomy]
    if off and wakeup.takes_events and not policy.needs_autonomy:
        notes.append(f"Autonomy is off for {listed(off)}, whom no event wakes until it is on.")
    for agent in roster.load(participants):
        if agent.runner_class is NoRunner:
            notes.append(f"{agent} has no runner, so it can't be woken to answer.")
        if wakeup.retries and agent.max_attempts == 1:
            notes.append(f"{agent} has max_attempts 1, so its runs are never retried.")
        if agent.limited_until and agent.limited_until > wakeup.due_at:
            until = in_words(agent.limited_until, wakeup.zone)
            notes.append(f"{agent} is at its usage limit, so its runs wait until {until}.")
    return notes


def awaiting_in_words(wakeup: Wakeup, is_keyed: bool = False) -> str:
    if wakeup.offered_to:
        heir = Principal.objects.get(pk=wakeup.offered_to)
        return (
            f"It is offered to {heir}, and will not fire until they approve that, or it is denied."
        )
    who = "an operator" if is_keyed else "a person here"
    waits = f"It is awaiting approval: it will not fire until {who} approves it."
    if wakeup.proposal:
        changes = " ".join(changes_in_words(wakeup.proposal["fields"], wakeup))
        waits = (
            f"An edit is awaiting approval, and it will not fire until that is decided. {changes}"
        )
    return f"{waits} {wakeup.reason}".strip()


def _delays(wakeup: Wakeup, roster: Roster) -> Iterator[str]:
    if wakeup.hold == Hold.AUTONOMY:
        agent = next((each.name for each in policy_of(wakeup).responders(wakeup, roster)), "NAME")
        yield (
            "It is held, and will not fire, while its agent's autonomy is off. An operator can "
            f"run: wakeful agent update {agent} --autonomy"
        )
    elif wakeup.hold not in ("", Hold.GENERAL_PAUSE) and wakeup.look_at:
        again, cause = in_words(wakeup.look_at, wakeup.zone), HELD_WHILE[wakeup.hold]
        yield f"It is held: wake-ups wait while {cause}. It is checked again on {again}."
    participants = [] if wakeup.notify_only else policy_of(wakeup).responders(wakeup, roster)
    off = [each.name for each in participants if not each.autonomy]
    if policy_of(wakeup).needs_autonomy and 0 < len(off) < len(participants):
        yield f"Autonomy is off for {listed(off)}, who will be left out until it is on."
    may_be_away = [each for each in participants if each.is_down or each.runner == PullRunner.name]
    yield from filter(None, (each.absence(clock.now()) for each in roster.load(may_be_away)))
    if wakeup.failures:
        yield f"It is overdue and will be tried again. {wakeup.reason}"
    if wakeup.streak:
        yield f"It is failing: the last {counted(wakeup.streak, 'firing')} went wrong."


def twin_notes(wakeups: Sequence[Wakeup]) -> dict[str, list[str]]:
    """Warn, by id, of each wake-up that duplicates a stored one or an earlier one in this list."""
    stored = queries.with_texts({e.conversation_id for e in wakeups}, {e.text for e in wakeups})
    seen = {
        mark: each.id for each in stored if each.id != wakeups[0].id for mark in _marks_of(each)
    }
    notes = defaultdict(list)
    for each in wakeups:
        marks = _marks_of(each)
        twin = next((seen[mark] for mark in marks if mark in seen), None)
        if twin:
            note = f"An identical {each.kind}, {twin}, is already pending. Both will fire."
            notes[each.id].append(note)
        seen |= dict.fromkeys(marks, each.id)
    return notes


def _marks_of(wakeup: Wakeup) -> list[tuple[object, ...]]:
    """Return the keys by which duplicates are recognised.

    A one-time wake-up has two, since "in an hour" sent again has a new instant but the same delay.
    """
    # In a folder each job gets its own thread, so the thread is not compared there.
    thread = None if wakeup.origin else wakeup.thread_id
    alike = *ALIKE(wakeup), thread, wakeup.match and str(sorted(wakeup.match.items()))
    if wakeup.recurring:
        return [(*alike, wakeup.rule_type, wakeup.rule_spec, wakeup.timezone)]
    return [(*alike, wakeup.due_at), (*alike, wakeup.due_at - wakeup.created_at)]
