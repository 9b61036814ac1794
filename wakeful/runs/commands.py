"""The chat commands for runs, and for pausing everything."""

import re

from wakeful import language
from wakeful.chat_commands import Typed, command
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, NotFound, quote
from wakeful.runners.questions import ALWAYS, NO, ONCE
from wakeful.runs import control, pausing, questions
from wakeful.timing import find_zone
from wakeful.wakeups.access import find_execution
from wakeful.wakeups.interfaces.chat import steer
from wakeful.wakeups.waits import wait_in_words
from wakeful.words import sentences

ABOUT_A_RUN = re.compile(
    r"`?(?P<run>exe_\w+)`?:?(?:\s+`?(?P<seen>qst_\w+)`?:?)?\s*(?P<rest>.*)", re.I | re.DOTALL
)


@command("!retry [RUN]", topic="wakeups")
def retry(typed: Typed) -> str:
    """Retries a failed run: by default, the latest in this thread."""
    execution = control.retry(typed.caller, _find(typed) if typed.rest else _latest_failure(typed))
    news = f"The run `{execution.id}` of {execution.agent} is {execution.status} again."
    is_next = execution.waiting_for == WaitingFor.WORKER
    return news if is_next else sentences(news, wait_in_words(execution))


@command("!cancel_run RUN", topic="wakeups")
def cancel_run(typed: Typed) -> str:
    """Stops one run, without cancelling its wake-up."""
    if not typed.rest:
        raise Invalid("Say which, as in `!cancel_run exe_…`. `/stop` stops them all.")
    return f"Cancelled the run `{control.cancel(typed.caller, _find(typed)).id}`."


@command("!answer [RUN] TEXT", topic="wakeups")
def answer(typed: Typed) -> str:
    """Answers a run's question. RUN is optional if only one run here is waiting for an answer."""
    if found := ABOUT_A_RUN.fullmatch(typed.rest):
        run, seen, text = find_execution(typed.caller, found["run"]), found["seen"], found["rest"]
    else:
        here = Execution.objects.asking(clock.now()).filter(
            conversation=typed.message.conversation_id
        )
        asking = list(here.filter(thread_id=typed.message.thread_id)[:2]) or list(here[:2])
        if len(asking) != 1:
            raise Invalid("Say which run, as in `!answer exe_… TEXT`.")
        run, seen, text = asking[0], None, typed.rest
    return _answer(typed, run, seen, text=text)


@command("!approve ID [always]", topic="wakeups")
def approve(typed: Typed) -> str:
    """Approves a tool call, an agent's proposed wake-up or edit, or a hand-over to you."""
    if not (found := ABOUT_A_RUN.fullmatch(typed.rest)):
        return steer("approve", typed)
    run, word = find_execution(typed.caller, found["run"]), found["rest"].lower().strip("-. ")
    if word not in ("", ONCE, ALWAYS):
        raise Invalid("After the ids, say `always` or nothing.")
    if not found["seen"]:
        question = questions.open_question(run)
        if question.tool and (run.asked[1:] or not questions.fits_a_chat(question)):
            raise Invalid(
                "Say which call you have read: add its `qst_…` id, or use the run's page."
            )
    return _answer(typed, run, found["seen"], allow=word or ONCE)


@command("!deny ID", topic="wakeups")
def deny(typed: Typed) -> str:
    """Denies a tool call, an agent's proposed wake-up or edit, or a hand-over."""
    if not (found := ABOUT_A_RUN.fullmatch(typed.rest)):
        return steer("deny", typed)
    run = find_execution(typed.caller, found["run"])
    return _answer(typed, run, found["seen"], allow=NO, text=found["rest"] or None)


@command("!pause_all [until Monday]", topic="wakeups")
def pause_all(typed: Typed) -> str:
    """Pauses everything in this conversation."""
    fields = language.arguments_of("pause", typed.rest, typed.caller.asked_at or clock.now())
    pause = pausing.pause_all(
        typed.caller, fields | {"conversation": typed.message.conversation_id}
    )
    return f"{pause.in_words(find_zone(typed.caller.zone_name))} `!resume_all` ends that."


@command("!resume_all [skip]", topic="wakeups")
def resume_all(typed: Typed) -> str:
    """Ends this conversation's pause. Overdue one-time wake-ups fire now, unless you say skip."""
    fields = {"conversation": typed.message.conversation_id, "overdue": typed.rest}
    backlog = pausing.resume_all(typed.caller, fields)
    if not backlog.pause:
        return "This conversation was not paused."
    if wider := pausing.pauses_seen_by(typed.caller).filter(conversation=None).first():
        return f"Its own pause has ended. {wider.in_words(find_zone(typed.caller.zone_name))}"
    done = "Skipped" if typed.rest.lower() == "skip" else "Let go"
    return f"Everything here is resumed. {done}: {backlog.in_words}."


def _answer(typed: Typed, run: Execution, seen: str | None, **fields: str | None) -> str:
    """Answer a run's question. The run may be in another conversation, as from a private chat."""
    if not seen:
        question, sent_at = questions.open_question(run), typed.caller.asked_at
        if not questions.was_asked_by(question, sent_at or typed.message.created_at):
            raise Conflict("That run has asked something new since you wrote.")
        seen = question.id
    news = questions.answer(typed.caller, run, {"question": seen, **fields})
    is_here = run.conversation_id == typed.message.conversation_id
    return news if is_here else f"The run `{run.id}` has your answer, and goes on."


def _find(typed: Typed) -> Execution:
    execution = find_execution(typed.caller, typed.rest)
    if execution.conversation_id != typed.message.conversation_id:
        raise NotFound(f"There is no execution {quote(typed.rest)}.")
    return execution


def _latest_failure(typed: Typed) -> Execution:
    """Find the thread's latest failure, preferring a run that is already being retried.

    A second `!retry` then does not reach an older failure.
    """
    message = typed.message
    here = Execution.objects.filter(
        conversation=message.conversation_id, thread_id=message.thread_id
    )
    retrying = here.unfinished().exclude(retried_at=None)
    if execution := retrying.first() or here.filter(status=Execution.Status.FAILED).first():
        return execution
    raise Invalid("No run has failed here.")
