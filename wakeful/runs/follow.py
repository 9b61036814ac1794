"""Updating a wake-up and its open findings when one of its runs ends or is retried."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from wakeful.conversations.models import Execution
from wakeful.notifications.outbox import loosen_findings
from wakeful.runners.outcomes import Reply
from wakeful.runners.table import PRESETS
from wakeful.runs.hooks import says_unchanged
from wakeful.runs.state import CANCELLED, FAILED, SUCCEEDED
from wakeful.timing import rfc3339
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit, note_for_followers
from wakeful.wakeups.models import Cause, Finding, Firing, Wakeup
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.wakeups.transitions import Step


class Verdicts(NamedTuple):
    cleared: list[Execution]
    confirmed: dict[str, str]
    """The text of the open finding, by the id of each run that answered UNCHANGED."""


def lock_wakeups_of(
    runs: Sequence[Execution], may_fail: Sequence[Execution] = (), also: Collection[str] = ()
) -> list[Wakeup]:
    """Lock the wake-ups that the end of these runs would change, before the runs are locked."""
    ids = [run.wakeup_id for run in runs if run.wakeup_id]
    loops_and_checks = [run for run in runs if run.in_loop or run.silent]
    surely = [run.wakeup_id for run in (*loops_and_checks, *may_fail) if run.wakeup_id]
    return queries.lock_affected(ids, [*surely, *also])


def follow_runs(
    locked: Sequence[Wakeup], ended: Sequence[Execution], said: Mapping[str, Reply], now: datetime
) -> None:
    """Advance the wake-ups of these ended runs. `said` has the replies, by run id."""
    wakeups = {wakeup.id: wakeup for wakeup in locked}
    runs = [(run, wakeups[run.wakeup_id]) for run in ended if run.wakeup_id in wakeups]
    siblings = _runs_by_message([run for run, wakeup in runs if wakeup.streak or run.in_loop])
    ahead = _last_firings_ahead([wakeup.id for run, wakeup in runs if run.in_loop], now)
    steps: dict[str, Step] = {}
    # Runs that report `done` go first, or a sibling could end the loop as having run out.
    for run, wakeup in sorted(runs, key=lambda e: not (e[0].id in said and said[e[0].id].done)):
        facts = run, said.get(run.id), siblings[run.message_id], ahead.get(wakeup.id), now
        if earlier := steps.get(wakeup.id):
            steps[wakeup.id] = earlier.then(_after_run, *facts)
        else:
            steps[wakeup.id] = _after_run(wakeup, *facts)
    commit(list(steps.values()), now)
    note_for_followers([(run.wakeup_id, run.message_id) for run in ended if run.wakeup_id])


def follow_retries(locked: Mapping[str, Wakeup], runs: Sequence[Execution], now: datetime) -> None:
    steps = {id: Step(wakeup, wakeup.progress) for id, wakeup in locked.items()}
    for run in runs:
        if run.wakeup_id in steps:
            steps[run.wakeup_id] = steps[run.wakeup_id].then(transitions.retry_run, run)
    commit(list(steps.values()), now)


def _after_run(
    wakeup: Wakeup,
    run: Execution,
    reply: Reply | None,
    siblings: Sequence[Execution],
    ahead: Firing | None,
    now: datetime,
) -> Step:
    """Return the wake-up's step for one ended run.

    `siblings` are all the runs of the same message. They are loaded only if the wake-up is failing
    or is a loop.
    """
    went_well = bool(siblings) and all(each.status in (SUCCEEDED, CANCELLED) for each in siblings)
    is_mended = bool(wakeup.streak) and run.status == SUCCEEDED and went_well
    # The alert of a recovery prefers a sibling run that has a finding.
    findings = (each for each in siblings if each.silent and each.reply)
    step = transitions.finish_run(wakeup, next(findings, run) if is_mended else run, is_mended, now)
    if run.in_loop and wakeup.is_loop and (run.coordinates or not run.team):
        others_go_on = not all(each.finished_at for each in siblings)
        step = step.then(transitions.follow_loop, run, reply, others_go_on, ahead, now)
    return step


def _runs_by_message(runs: Sequence[Execution]) -> dict[str, list[Execution]]:
    found = defaultdict(list)
    for each in Execution.objects.filter(message__in={r.message_id for r in runs}) if runs else ():
        found[each.message_id].append(each)
    return found


def _last_firings_ahead(wakeup_ids: Sequence[str], now: datetime) -> dict[str, Firing]:
    """Find each loop's latest firing that is already recorded for a time still to come."""
    if not wakeup_ids:
        return {}
    ahead = Firing.objects.filter(wakeup__in=wakeup_ids, cause=Cause.RULE, due_at__gte=now)
    return {each.wakeup_id: each for each in ahead.order_by("due_at")}


def keeps_a_finding(run: Execution) -> bool:
    """Return whether the run keeps a finding open between runs.

    A silent run does, unless an event caused it or its team's coordinator speaks for it.
    """
    return run.silent and not run.event_id and (run.coordinates or not run.team)


def open_findings(runs: Sequence[Execution]) -> dict[str, str]:
    """Return the text of the open finding that each run is to be shown, by run id."""
    if not (checks := [run for run in runs if keeps_a_finding(run)]):
        return {}
    rows = Wakeup.objects.filter(pk__in={run.wakeup_id for run in checks}, findings__isnull=False)
    stored, told = dict(rows.order_by().values_list("id", "findings")), {}
    for run in checks:
        if finding := (stored.get(run.wakeup_id or "") or {}).get(str(run.agent_id)):
            # A finding that may quote a stranger is withheld from a coding run that can write.
            may_write = run.agent.runner in PRESETS and not run.from_outside
            if not (finding["from_outside"] and may_write):
                told[run.id] = finding["text"]
    return told


def note_answers(
    locked: Sequence[Wakeup], ended: Sequence[Execution], said: Mapping[str, Reply], now: datetime
) -> Verdicts:
    """Update the wake-ups' findings from the replies. Only an all-clear closes a finding."""
    wakeups, verdicts = {each.id: each for each in locked}, Verdicts([], {})
    steps: dict[str, Step] = {}
    for run in ended:
        if not (run.silent and run.id in said and run.wakeup_id in wakeups):
            continue
        wakeup = wakeups[run.wakeup_id]
        step = steps.get(wakeup.id) or Step(wakeup, wakeup.progress)
        findings, agent = dict(step.progress.findings or {}), str(run.agent_id)
        if not keeps_a_finding(run):
            if not run.event_id:
                continue
        elif says_unchanged(run.reply):
            if agent not in findings:
                continue
            verdicts.confirmed[run.id] = findings[agent]["text"]
        elif run.reply:
            since = findings[agent]["since"] if agent in findings else rfc3339(now)
            findings[agent] = Finding(text=run.reply, since=since, from_outside=run.from_outside)
        elif said[run.id].is_all_clear and _could_look(run):
            findings.pop(agent, None)
            verdicts.cleared.append(run)
        else:
            continue
        if findings.keys() - {agent}:
            findings = _without_former_agents(wakeup, findings)
        steps[wakeup.id] = step.then(transitions.note_findings, findings, now)
    commit(list(steps.values()), now)
    return verdicts


def _could_look(run: Execution) -> bool:
    """Return False if the run was denied something, or a member of its team has failed."""
    team = Execution.objects.filter(message=run.message_id, team=run.team) if run.team else None
    return not (run.was_denied or (team is not None and team.filter(status=FAILED).exists()))


def _without_former_agents(wakeup: Wakeup, findings: dict[str, Finding]) -> dict[str, Finding]:
    """Drop the findings of agents that the wake-up no longer wakes, since they can't clear them."""
    roster = rosters_for([wakeup])[wakeup.conversation_id]
    present = {str(each.id) for each in policy_of(wakeup).responders(wakeup, roster)}
    if findings.keys() - present:
        loosen_findings(wakeup.id)
    return {agent: finding for agent, finding in findings.items() if agent in present}
