"""Recording the outcomes of attempts, and their effects on agents, conversations and wake-ups."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db import transaction

from wakeful.conversations.mentions import lock_for
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.db import clock
from wakeful.db.faults import if_possible, isolating
from wakeful.runners.outcomes import Attempt, Failed, Limited, Lost, Outcome, Reply, timed_out
from wakeful.runs import follow, guards, inbox, outages, queries, questions, sessions, state, steps
from wakeful.runs.availability import is_refusal
from wakeful.runs.posts import post_results
from wakeful.runs.record import record
from wakeful.runs.set_aside import set_aside
from wakeful.wakeups.firing import followers
from wakeful.wakeups.models import Wakeup

Result = tuple[Execution, Outcome]
"""An attempt and its outcome."""

AT_ONCE = 100


def settle(
    results: Sequence[Result], now: datetime, lapsed_by: datetime | None = None
) -> list[Execution]:
    """Record the results of the attempts that still hold their leases, and return those runs.

    With `lapsed_by`, an attempt is skipped if its lease has been renewed beyond that time.
    """

    def on_fault(result: Result, error: Exception) -> None:
        run, outcome = result
        set_aside(run.id, run.attempt, "record its result", error, now, outcome)

    return [
        run
        for start in range(0, len(results), AT_ONCE)
        for run in isolating(
            results[start : start + AT_ONCE], lambda some: _settle(some, now, lapsed_by), on_fault
        )
    ]


def note_cut_off(run: Execution, attempt: Attempt) -> None:
    """Record the session, the cost and the changes of an attempt that was stopped."""

    @transaction.atomic
    def note() -> None:
        for row in Execution.objects.filter(pk=run.pk, attempt=run.attempt).locked():
            row.agent = run.agent
            record([state.add_report(row, attempt)])
            sessions.remember([(run, attempt)])
            steps.add(row, [steps.new_step(steps.Kind.STOPPED, "Its program has been stopped.")])
            if cost := attempt.usage.cost_usd:
                guards.count_costs([(row, cost)], clock.now())

    if_possible(note)


def reap(now: datetime, **which: str) -> int:
    """Settle a batch of the attempts whose leases have expired, and return how many."""
    lapsed = Execution.objects.running().filter(look_at__lte=now, **which).order_by("look_at")
    attempts = dict(lapsed.values_list("id", "attempt")[:AT_ONCE])

    def results_of(ids: Sequence[str]) -> list[Result]:
        runs = lapsed.filter(pk__in=ids).select_related("agent", "message")
        return [(run, _outcome_of_lapse(run)) for run in runs]

    results = isolating(
        list(attempts), results_of, lambda id, e: set_aside(id, attempts[id], "read it", e, now)
    )
    return len(settle(results, now, lapsed_by=now))


def give_up_waiting(now: datetime) -> int:
    """Fail a batch of the runs that have waited too long for their agent, and return how many."""

    @transaction.atomic
    def give_up(ids: Sequence[str]) -> list[Execution]:
        rows = Execution.objects.ready().filter(pk__in=ids, agent__down_since__isnull=False)
        wakeups = follow.lock_wakeups_of([], may_fail=list(rows))
        runs = rows.locked().select_related("agent", "message")
        ended = record([state.give_up(run, now) for run in runs])
        _conclude(ended, {}, wakeups, now)
        outages.report_given_up(ended, now)
        return ended

    overdue = outages.overdue_runs(now, AT_ONCE)
    return len(isolating(overdue, give_up, lambda id, e: set_aside(id, None, "end it", e, now)))


@transaction.atomic
def _settle(
    results: Sequence[Result], now: datetime, lapsed_by: datetime | None
) -> list[Execution]:
    # The lock order is conversations, agents, wake-ups, runs.
    said = [(run.conversation_id, o.text) for run, o in results if isinstance(o, Reply) and o.text]
    lock_for(said)
    agents = queries.lock_troubled_agents(
        {run.agent_id for run, _ in results},
        surely={run.agent_id for run, o in results if is_refusal(o) or isinstance(o, Limited)},
    )
    wakeups = follow.lock_wakeups_of(
        [run for run, _ in results],
        may_fail=[run for run, outcome in results if not isinstance(outcome, Reply)],
        also=followers.awaiting_in({conversation_id for conversation_id, _ in said}),
    )
    running = queries.lock_held([run for run, _ in results])
    held = []
    for attempt, outcome in results:
        run = running.pop((attempt.id, attempt.attempt), None)
        if run and not (lapsed_by and run.look_at and run.look_at > lapsed_by):
            held.append((run, outcome))

    singled_out = outages.note_calls(held, agents, now)
    to_retry = [(run, o.usage.cost_usd or 0) for run, o in held if _may_be_retried(run, o)]
    over_budget = guards.over_budget(to_retry, now)
    runs = record(
        [
            state.finish(run, outcome, now, run.id in singled_out, run.id in over_budget)
            for run, outcome in held
        ]
    )
    settled = list(zip(runs, (outcome for _, outcome in held), strict=True))
    answers = {run.id: outcome for run, outcome in settled if isinstance(outcome, Reply)}
    _conclude([run for run in runs if run.finished_at], answers, wakeups, now)
    asking = [
        (run, outcome.text if isinstance(outcome, Reply) else "")
        for run, outcome in settled
        if run.status == state.QUEUED and run.put_off_for == WaitingFor.PERSON
    ]
    if asking:
        questions.announce_all(asking, now)
        inbox.tell_of([run for run, _ in asking])
    sessions.remember(held)
    guards.count_costs([(run, o.usage.cost_usd) for run, o in settled if o.usage.cost_usd], now)
    outages.report_limits(settled, agents, now)
    outages.report_long_troubles(settled, singled_out, now)
    return runs


def _conclude(
    ended: Sequence[Execution],
    answers: Mapping[str, Reply],
    wakeups: Sequence[Wakeup],
    now: datetime,
) -> None:
    """Post the results of these ended runs, and update their wake-ups, which must be locked."""
    verdicts = follow.note_answers(wakeups, ended, answers, now)
    posts = post_results(ended, verdicts, now)
    inbox.tell_of([run for run in ended if run.id not in verdicts.confirmed])
    followers.end_answered(wakeups, [post.message for post in posts], now)
    follow.follow_runs(wakeups, ended, answers, now)


def _may_be_retried(run: Execution, outcome: Outcome) -> bool:
    return isinstance(outcome, Failed) and run.failures < run.retries


def _outcome_of_lapse(run: Execution) -> Outcome:
    """Return the outcome of an attempt whose lease has expired.

    For a pulling worker, or an agent that answered 202, the lease also enforces the time-out.
    """
    is_at_deadline = run.agent.pull and run.look_at and run.look_at >= run.deadline
    if run.deferred or is_at_deadline:
        return timed_out(run.time_limit)
    return Lost("Its worker was lost.")
