"""What the end of a run, or its retry, means for its wake-up."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from wakeful.conversations.models import Execution
from wakeful.runners.outcomes import Reply
from wakeful.runs.state import CANCELLED, SUCCEEDED
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit, note_for_followers
from wakeful.wakeups.models import Cause, Firing, Wakeup
from wakeful.wakeups.transitions import Step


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
    """Move the wake-ups on. `said` has the replies, by the ids of their runs."""
    wakeups = {wakeup.id: wakeup for wakeup in locked}
    runs = [(run, wakeups[run.wakeup_id]) for run in ended if run.wakeup_id in wakeups]
    siblings = _runs_by_message([run for run, wakeup in runs if wakeup.streak or run.in_loop])
    ahead = _last_firings_ahead([wakeup.id for run, wakeup in runs if run.in_loop], now)
    steps: dict[str, Step] = {}
    # A run that says that it is done goes first, or a sibling would say that the loop ran out.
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
    """`siblings` are all the runs of this run's message, if the wake-up is failing or a loop."""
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
    """Find each loop's latest time that is accounted for already, though it has not passed."""
    if not wakeup_ids:
        return {}
    ahead = Firing.objects.filter(wakeup__in=wakeup_ids, cause=Cause.RULE, due_at__gte=now)
    return {each.wakeup_id: each for each in ahead.order_by("due_at")}
