"""A silent wake-up's finding is a state: an answer opens it, changes it, confirms or clears it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from wakeful.conversations.models import Execution
from wakeful.notifications.outbox import loosen_findings
from wakeful.runners.outcomes import Reply
from wakeful.runners.table import PRESETS
from wakeful.runs.hooks import says_unchanged
from wakeful.runs.state import FAILED
from wakeful.timing import rfc3339
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Finding, Wakeup
from wakeful.wakeups.policy import policy_of, rosters_for


class Verdicts(NamedTuple):
    cleared: list[Execution]
    confirmed: dict[str, str]
    """By the id of each run that has answered UNCHANGED, the finding that stands."""


def keeps_a_finding(run: Execution) -> bool:
    """True for a silent run, unless an event set it off or its team's coordinator speaks for it."""
    return run.silent and not run.event_id and (run.coordinates or not run.team)


def open_findings(runs: Sequence[Execution]) -> dict[str, str]:
    """Find what each of these runs is to be told is open, by its id."""
    if not (checks := [run for run in runs if keeps_a_finding(run)]):
        return {}
    rows = Wakeup.objects.filter(pk__in={run.wakeup_id for run in checks}, findings__isnull=False)
    stored, told = dict(rows.order_by().values_list("id", "findings")), {}
    for run in checks:
        if finding := (stored.get(run.wakeup_id or "") or {}).get(str(run.agent_id)):
            # It may repeat a stranger's words, which a run that does more than read must not get.
            may_write = run.agent.runner in PRESETS and not run.from_outside
            if not (finding["from_outside"] and may_write):
                told[run.id] = finding["text"]
    return told


def note_answers(
    locked: Sequence[Wakeup], ended: Sequence[Execution], said: Mapping[str, Reply], now: datetime
) -> Verdicts:
    """Bring the wake-ups' findings up to date. An answer that says nothing leaves them open."""
    wakeups, verdicts = {each.id: each for each in locked}, Verdicts([], {})
    steps: dict[str, transitions.Step] = {}
    for run in ended:
        if not (run.silent and run.id in said and run.wakeup_id in wakeups):
            continue
        wakeup = wakeups[run.wakeup_id]
        step = steps.get(wakeup.id) or transitions.Step(wakeup, wakeup.progress)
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
    """False if the run was denied something, or a member of its team has failed."""
    team = Execution.objects.filter(message=run.message_id, team=run.team) if run.team else None
    return not (run.was_denied or (team is not None and team.filter(status=FAILED).exists()))


def _without_former_agents(wakeup: Wakeup, findings: dict[str, Finding]) -> dict[str, Finding]:
    """Drop the findings of agents that the wake-up no longer wakes, since they can't clear them."""
    roster = rosters_for([wakeup])[wakeup.conversation_id]
    present = {str(each.id) for each in policy_of(wakeup).responders(wakeup, roster)}
    if findings.keys() - present:
        loosen_findings(wakeup.id)
    return {agent: finding for agent, finding in findings.items() if agent in present}
