"""A run's state, and every transition of it. docs/guarantees.md draws them.

A transition names the statuses that it starts from. It is pure, and returns a Step, which
`record.py` writes.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import wraps
from operator import itemgetter
from typing import Any, Concatenate, NamedTuple, ParamSpec

from django.conf import settings

from wakeful.conversations.models import Execution, WaitingFor
from wakeful.conversations.models.execution import SINGLED_OUT
from wakeful.conversations.posting import storable
from wakeful.errors import quote
from wakeful.git import Origin
from wakeful.markup import as_code
from wakeful.runners.outcomes import (
    Asked,
    Attempt,
    Deferred,
    Failed,
    Limited,
    Lost,
    Moved,
    Outcome,
    Reply,
    Unreachable,
)
from wakeful.runners.questions import Question
from wakeful.runs.availability import end_of_limit, longest_wait
from wakeful.timing import rfc3339
from wakeful.wakeups.transitions import IllegalTransition
from wakeful.words import duration_in_words, in_words, sentences

P = ParamSpec("P")
QUEUED, RUNNING, SUCCEEDED, FAILED, CANCELLED = Execution.Status

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5, 600
"""The back-off after an agent's own error starts at the first, and doubles up to the longest."""
LONGEST_BACK_OFF_SECONDS = 60
"""The longest back-off of a run that its agent refuses while accepting other runs."""
MOST_NOTES = 10
MOST_QUESTIONS = 20


class State(NamedTuple):
    """The columns of an execution that transitions change. The model describes each."""

    status: str
    look_at: datetime | None
    put_off_for: str
    members_left: int
    despite_pause: bool
    deferred: bool
    last_attempt: bool

    attempt: int
    losses: int
    failures: int
    first_tried_at: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    retried_at: datetime | None

    directory: str | None
    session: str | None
    origin: Origin | None
    from_outside: bool
    changes: dict[str, Any] | None
    reply: str
    error: str
    notes: list[str] | None
    questions: list[dict[str, Any]] | None
    was_denied: bool
    needs_a_look: bool
    seconds_used: int
    cost_usd: float | None
    input_tokens: int | None
    output_tokens: int | None


class Place(NamedTuple):
    """The columns that a run is given as it starts."""

    directory: str | None
    session: str | None
    origin: Origin | None
    from_outside: bool


class Step(NamedTuple):
    run: Execution
    """The run as it was before the step."""
    state: State


_values_of = itemgetter(*State._fields)
Transition = Callable[Concatenate[Execution, P], State]


def state_of(run: Execution) -> State:
    return State._make(_values_of(vars(run)))


def starts_from(
    *statuses: str,
) -> Callable[[Transition[P]], Callable[Concatenate[Execution, P], Step]]:
    def declare(transition: Transition[P]) -> Callable[Concatenate[Execution, P], Step]:
        @wraps(transition)
        def checked(run: Execution, /, *args: P.args, **kwargs: P.kwargs) -> Step:
            if run.status not in statuses:
                raise IllegalTransition(f"{transition.__name__} from {run.status}: {run}")
            state = transition(run, *args, **kwargs)
            if state.needs_a_look and run.conversation_key:  # Product users have no inbox.
                state = state._replace(needs_a_look=False)
            return Step(run, state)

        return checked

    return declare


@starts_from(QUEUED)
def start(run: Execution, place: Place, now: datetime) -> State:
    deadline, state = now + timedelta(seconds=run.time_left), state_of(run)
    if run.questions and has_lapsed(last := run.asked[-1]):
        note = f"Nobody answered in time, so it went on without: {as_code(last.summary, 200)}"
        state = _with_report(state, Attempt(notes=(note,), was_denied=True))
    return state._replace(
        status=RUNNING,
        attempt=run.attempt + 1,
        look_at=min(lease_end(now), deadline) if run.agent.pull else lease_end(now),
        deferred=False,
        first_tried_at=run.first_tried_at or now,
        started_at=now,
        **place._asdict(),
    )


@starts_from(QUEUED)
def put_off(run: Execution, code: WaitingFor, until: datetime) -> State:
    """Make the run wait, because of a guard. The guards are checked again by `until`."""
    return state_of(run)._replace(put_off_for=code, look_at=until, first_tried_at=None)


@starts_from(RUNNING)
def finish(
    run: Execution, outcome: Outcome, now: datetime, is_singled_out: bool, is_over_budget: bool
) -> State:
    """Apply an attempt's outcome. A run `is_singled_out` if its agent refuses only this run."""
    state = _with_report(state_of(run), outcome)
    has_ended = not isinstance(outcome, Deferred)
    if has_ended and state.questions and not state.questions[-1]["asked_at"]:
        # The agent called `ask_person`, which counts only if the attempt then ended in a reply.
        *earlier, by_tool = state.questions
        state = state._replace(questions=earlier or None)
        outcome = Asked(Question(**by_tool)) if isinstance(outcome, Reply) else outcome
    match outcome:
        case Asked(question):
            return _after_question(run, state, question, now)
        case Moved():
            return _queued(state, "", "", now, seconds=0)
        case Reply(text):
            return _ended(state, SUCCEEDED, "", now)._replace(reply=storable(text))
        case Deferred():
            return state._replace(deferred=True, look_at=run.deadline, error="")
        case Failed():
            state = _after_failure(run, state, outcome, is_over_budget, now)
        case Unreachable():
            state = _after_refusal(state, outcome, is_singled_out, now)
        case Lost():
            state = _after_loss(run, state, outcome, is_singled_out, now)
        case Limited():
            state = _after_limit(run, state, outcome, now)
    if state.status == QUEUED and state.last_attempt:
        error = sentences(state.error, "It is not tried again, since its wake-up was stopped.")
        return _ended(state, CANCELLED, error, now)
    return state


@starts_from(*Execution.Status)
def add_report(run: Execution, attempt: Attempt) -> State:
    """Record what a stopped attempt used and changed."""
    return _with_report(state_of(run), attempt)


@starts_from(QUEUED)
def give_up(run: Execution, now: datetime) -> State:
    """Fail a run that has waited too long for an agent that is down."""
    return _given_up(state_of(run), WaitingFor.AGENT_DOWN, run.agent.down_error, now)


@starts_from(QUEUED, RUNNING)
def cancel(run: Execution, reason: str, now: datetime) -> State:
    return _ended(state_of(run), CANCELLED, reason, now)


@starts_from(QUEUED, RUNNING)
def stop(run: Execution, reason: str, is_a_pause: bool, now: datetime) -> State:
    """Cancel a run whose wake-up was stopped, or make this attempt its last if it is running.

    A run that has asked a question is half done, so a pause leaves it one last attempt too.
    """
    if run.status == RUNNING or (is_a_pause and run.questions):
        return state_of(run)._replace(last_attempt=True)
    when = "while it waited for an answer" if run.questions else "before it began"
    error = f"Its {run.triggered_by} was stopped {when}. {reason}"
    return _ended(state_of(run), CANCELLED, error, now)


@starts_from(FAILED, CANCELLED)
def retry(run: Execution, members_left: int, despite_pause: bool, now: datetime) -> State:
    """Queue the run again under the same id, with its allowance of attempts reset."""
    return state_of(run)._replace(
        status=QUEUED,
        put_off_for="",
        members_left=members_left,
        despite_pause=despite_pause,
        last_attempt=False,
        losses=0,
        failures=0,
        first_tried_at=None,
        finished_at=None,
        retried_at=now,
        reply="",
        error="",
        notes=None,
        questions=None,
        was_denied=False,
        needs_a_look=False,
        seconds_used=0,
    )


@starts_from(RUNNING)
def note_question(run: Execution, question: Question) -> State:
    """Store a question from `ask_person`. It is put to people once the attempt has ended."""
    return state_of(run)._replace(questions=[*(run.questions or ()), asdict(question)])


@starts_from(QUEUED)
def answer(run: Execution, answered: Question) -> State:
    """Store a person's answer, and return the run to the head of its lane."""
    questions = [*(run.questions or ())[:-1], asdict(answered)]
    return state_of(run)._replace(questions=questions, put_off_for="", look_at=None)


@starts_from(RUNNING)
def use_permission(run: Execution, question_id: str) -> State:
    """Mark a permission as used before its call, so that a repeated attempt must ask again."""
    used = [q | {"is_used": True} if q["id"] == question_id else q for q in run.questions or ()]
    return state_of(run)._replace(questions=used)


def has_lapsed(question: Question) -> bool:
    """Return whether a question went unanswered. The question must no longer be open."""
    return bool(question.asked_at and not question.by)


def why_not_ask(asked: list[Question]) -> str:
    if any(map(has_lapsed, asked)):
        return "Nobody answered its last question, so it may ask no other."
    return f"A run may ask {MOST_QUESTIONS} times." if len(asked) >= MOST_QUESTIONS else ""


def lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.WAKEFUL_LEASE_SECONDS)


def tried_for(run: Execution | State, now: datetime) -> timedelta:
    return now - (run.first_tried_at or now)


def _with_report(state: State, outcome: Attempt) -> State:
    """Add the attempt's usage, session, changes and notes to the state."""
    for name, used in vars(outcome.usage).items():
        if used is not None:
            state = state._replace(**{name: round((getattr(state, name) or 0) + used, 9)})
    if outcome.session:
        state = state._replace(session=outcome.session.id)
    if outcome.changes:
        state = state._replace(changes=outcome.changes)
    if outcome.was_denied:
        state = state._replace(was_denied=True)
    if outcome.notes:
        notes = dict.fromkeys([*(state.notes or ()), *map(storable, outcome.notes)])
        state = state._replace(notes=list(notes)[-MOST_NOTES:])
    return state


def _after_question(run: Execution, state: State, question: Question, now: datetime) -> State:
    """Make the run wait for an answer. Earlier questions drop their arguments, to save space."""
    earlier = [Question(**each) for each in state.questions or ()]
    if reason := why_not_ask(earlier):
        return _ended(state, FAILED, f"It asked {quote(question.summary, 200)}. {reason}", now)
    questions = [
        replace(each, text=each.summary, input=None) if each.input else each for each in earlier
    ]
    questions.append(replace(question, asked_at=rfc3339(now)))
    used = state.seconds_used + max(0, int((now - (state.started_at or now)).total_seconds()))
    state = _queued(state, WaitingFor.PERSON, "", now, settings.WAKEFUL_APPROVAL_SECONDS)
    return state._replace(
        questions=list(map(asdict, questions)), seconds_used=used, first_tried_at=None
    )


def _after_failure(
    run: Execution, state: State, failure: Failed, is_over_budget: bool, now: datetime
) -> State:
    error = failure.error
    if failure.retry_after is not None:
        if tried_for(state, now) >= longest_wait():
            return _given_up(state, WaitingFor.RETRY, error, now)
        seconds = min(max(failure.retry_after, 1), longest_wait().total_seconds())
        return _queued(state, WaitingFor.RETRY, error, now, seconds)
    if failure.is_final or state.failures >= run.retries or run.agent.max_attempts == 1:
        return _ended(state, FAILED, error, now)
    if is_over_budget:
        error = f"{error} It is not retried, since the day's budget is spent."
        return _ended(state, FAILED, error, now)
    seconds = min(FIRST_RETRY_SECONDS * 2**state.failures, LONGEST_RETRY_SECONDS)
    state = state._replace(failures=state.failures + 1, first_tried_at=None)
    return _queued(state, WaitingFor.RETRY, error, now, seconds)


def _after_refusal(
    state: State, refusal: Unreachable, is_singled_out: bool, now: datetime
) -> State:
    """Requeue a refused run. It backs off only if singled out, since probes pace the others."""
    error, waited = sentences(refusal.error, refusal.detail), tried_for(state, now)
    if is_singled_out and waited >= longest_wait():
        return _given_up(state, WaitingFor.AGENT_DOWN, error, now)
    seconds = min(max(refusal.retry_after, 0), longest_wait().total_seconds())
    if is_singled_out:
        seconds = max(seconds, 1, min(waited.total_seconds(), LONGEST_BACK_OFF_SECONDS))
    return _queued(state, _refusal_code(state, is_singled_out), error, now, seconds)


def _after_loss(
    run: Execution, state: State, loss: Lost, is_singled_out: bool, now: datetime
) -> State:
    state, most = state._replace(losses=state.losses + 1), run.agent.max_attempts
    code = _refusal_code(state, is_singled_out) if loss.is_cut_off else ""
    if state.losses < most:
        return _queued(state, code, loss.error, now, seconds=0)
    error = f"{loss.error} That was the last of its attempts ({most})."
    return _ended(state, FAILED, error, now)._replace(put_off_for="" if is_singled_out else code)


def _refusal_code(state: State, is_singled_out: bool) -> str:
    """Return the `put_off_for` of a refused run.

    A run stays singled out through an outage, or two such runs would take turns to cause one.
    """
    stays = is_singled_out or state.put_off_for == SINGLED_OUT
    return SINGLED_OUT if stays else WaitingFor.AGENT_DOWN


def _after_limit(run: Execution, state: State, limit: Limited, now: datetime) -> State:
    until = end_of_limit(limit, now)
    time = in_words(until, run.zone)
    if limit.has_begun and run.agent.max_attempts == 1:
        error = (
            "It reached a usage limit midway, and is not repeated: max_attempts is 1. "
            f"The agent's other work waits until {time}."
        )
        return _ended(state, FAILED, error, now)._replace(put_off_for=WaitingFor.USAGE_LIMIT)
    state = state._replace(first_tried_at=None)
    error, seconds = "It reached a usage limit.", (until - now).total_seconds()
    return _queued(state, WaitingFor.USAGE_LIMIT, error, now, seconds)


def _queued(state: State, code: str, error: str, now: datetime, seconds: float) -> State:
    """Requeue the run after `seconds`. With no delay, it stays at the head of its lane."""
    look_at = now + timedelta(seconds=seconds) if seconds else None
    state = state._replace(seconds_used=0, error=storable(error))
    return state._replace(status=QUEUED, put_off_for=code, look_at=look_at)


def _given_up(state: State, code: WaitingFor, error: str, now: datetime) -> State:
    waited = duration_in_words(longest_wait().total_seconds())
    error = sentences(error, f"Wakeful gave up after {waited}.")
    return _ended(state, FAILED, error, now)._replace(put_off_for=code)


def _ended(state: State, status: str, error: str, now: datetime) -> State:
    return state._replace(
        status=status,
        finished_at=now,
        look_at=None,
        put_off_for="",
        error=storable(error),
        needs_a_look=status == FAILED or (status == SUCCEEDED and state.was_denied),
    )
