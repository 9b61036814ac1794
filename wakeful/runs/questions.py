"""A run's questions: the `ask_person` tool, announcing a question, and taking its first answer."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.addresses import public_url
from wakeful.accounts.models import Principal
from wakeful.api.inputs import Choice, Data, Input, Several, Text, Values
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.secrets import secrets_of
from wakeful.conversations.models import Execution, Member, Message
from wakeful.conversations.posting import OWNER, About, Post, Severity, notice, publish, subject_of
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid
from wakeful.markup import as_code, as_text
from wakeful.masking import without_passwords
from wakeful.notifications.outbox import announce, tell_owner
from wakeful.runners import questions
from wakeful.runners.questions import ALWAYS, NO, ONCE, Question
from wakeful.runs import state, steps
from wakeful.runs.hooks import hooks_of
from wakeful.runs.record import record
from wakeful.tools.registry import Result, tool
from wakeful.wakeups.access import find_execution
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.options import MOST_GRANTS
from wakeful.words import duration_in_words, listed, sentences

LONGEST_IN_A_CHAT = 1500
DECISIONS = {ONCE: "allowed once", ALWAYS: "allowed always", NO: "refused"}
STRANGERS_TEXT = "This run has read a stranger's text."
HOW_TO_ANSWER = re.compile(r"(?:It waits|An operator has) .*?(exe_\w+)")
"""Matches the last paragraph of a question's notice, and captures the run's id."""


class Asking(Input):
    question = Text(
        max_length=questions.LONGEST_QUESTION, help_text="The question, with its context."
    )
    options = Several(
        child=Text(max_length=questions.LONGEST_OPTION),
        max_length=questions.MOST_OPTIONS,
        required=False,
        help_text="Answers to choose from.",
    )


class AnswerInput(Input):
    question = Text(
        max_length=100, help_text="The question's id. Returns 409 if it is not the open question."
    )
    text = Text(
        required=False,
        max_length=questions.LONGEST_QUESTION,
        help_text="The answer to a question, or the reason for a `no`.",
    )
    allow = Choice(
        [ONCE, ALWAYS, NO],
        required=False,
        help_text="Answers a permission request. `always` also covers the wake-up's later runs.",
    )


@tool(None, Asking, read_only=True, holders=rights.RUNS)
def ask_person(caller: Caller, arguments: Values) -> Result:
    """Ask a person what only they can decide. Then end your turn: you are woken again with their
    answer, which may take hours.
    """
    attempt = caller.execution
    assert attempt
    options = [" ".join(each.split()) for each in arguments.get("options", ())]
    question = Question(arguments["question"], options).masked(secrets_of(attempt, caller.token))
    _note(attempt, async_to_sync(hooks_of(attempt).before_asking)(attempt, question))
    return {"question": question.text, "next": "End your turn now, with no further call."}


@transaction.atomic
def _note(attempt: Execution, question: Question) -> None:
    held = Execution.objects.running().filter(pk=attempt.pk, attempt=attempt.attempt)
    if not (run := held.locked().first()):
        raise Conflict("This attempt is not running.")
    if not is_pending(run):
        if reason := state.why_not_ask(run.asked):
            raise Conflict(f"{reason} Finish without an answer.")
        record([state.note_question(run, question)])
    elif run.asked[-1].text != question.text:
        raise Conflict("You have asked already. End your turn, and ask this after that answer.")


def is_pending(run: Execution) -> bool:
    """Return whether the run has called `ask_person`, and has not yet ended its turn."""
    return bool(run.questions and not run.questions[-1]["asked_at"])


def announce_all(runs: Sequence[tuple[Execution, str]], now: datetime) -> None:
    """Announce the runs' questions. Each run is paired with its agent's last message, or ""."""
    for run, words in runs:
        question = run.asked[-1]
        title = question.summary if question.tool else question.text
        asking = steps.new_step(steps.Kind.QUESTION, title, question.detail)
        said = [steps.new_step(steps.Kind.MESSAGE, words)] if words else []
        steps.add(run, [*said, asking])
        person = run.requester_id or OWNER
        if question.tool and not (run.requester and run.requester.is_operator):
            person, owner = OWNER, Principal.objects.owner()
            if not Member.objects.filter(conversation=run.conversation_id, principal=owner):
                news = f"A run of {run.agent} asks for a permission. Decide at {_page_of(run)}"
                tell_owner(run.agent, news, now)
        announce([_asking(run, question, person, now)])


def fits_a_chat(question: Question) -> bool:
    """Return whether every chat service would show the call in full and unaltered."""
    whole = f"{question.in_words}\n{question.detail}"
    is_plain = "`" not in question.detail and without_passwords(whole) == whole
    return is_plain and len(question.detail) <= LONGEST_IN_A_CHAT


@transaction.atomic
def answer(caller: Caller, run: Execution, data: Data) -> str:
    """Record the first answer to a run's open question, and return a confirmation to show."""
    values, now = AnswerInput.read(data), clock.now()
    allow, text = values.get("allow"), values.get("text")
    conversation = lock_conversation(run.conversation_id)
    caller.require(rights.ALLOW if allow in (ONCE, ALWAYS) else rights.ANSWER)
    if caller.agent and not conversation.key:
        raise Forbidden("An agent's key answers only for a user of its product.")
    stands_in = caller.is_operator and (conversation.key or allow)
    if not (stands_in or caller.conversations().contains(conversation)):
        raise Forbidden("Only a member of its conversation may answer.")
    wakeup = Wakeup.objects.all().locked().filter(pk=run.wakeup_id).first()
    run = Execution.objects.locked().select_related("agent").get(pk=run.pk)
    question = _open_question_with_id(run, values["question"].lower())
    if question.tool and not allow:
        raise Invalid("It asks for a permission. Allow it once or always, or say no.", "allow")
    if not question.tool and (allow or not text):
        raise Invalid("It asks a question, not for a permission. Answer it with text.", "text")

    by = str(conversation.key if caller.agent else caller.principal)
    chosen = next((e for e in question.options if e.casefold() == str(text).casefold()), text)
    question = replace(question, allow=allow, answer=chosen, by=by, by_operator=caller.is_operator)
    record([state.answer(run, question)])
    dispatchers.notify()
    news = f"{by} answered: {as_text(str(chosen))}"
    if allow:
        news = f"{by} {DECISIONS[allow]}: {as_code(question.summary, 200)}"
        facts = {"call": f"{question.tool}\n{question.detail}"[:4000], "wakeup": run.wakeup_id}
        entry = audit.entry("run", run.id, DECISIONS[allow], audit.difference({}, facts))
        entry.conversation_id = run.conversation_id
        entry.save(force_insert=True)
    if allow == ALWAYS and not _keep_for_its_wakeup(caller, wakeup, run, question):
        news += " That is for this run alone, since it has no wake-up that could keep it."
    title = f"{by} {DECISIONS[allow]}" if allow else f"{by}: {chosen}"
    steps.add(run, [steps.new_step(steps.Kind.ANSWER, title, text or "" if allow else "")])
    if caller.answered_in != (run.conversation_id, run.thread_id):
        publish([notice(run.conversation_id, run.thread_id, news, now)])
    return news


def choose(caller: Caller, run_id: str, question_id: str, choice: str, text: str = "") -> str:
    """Answer by a button, whose `choice` is a decision, an option such as `option2`, or empty.

    An operator may also decide permissions for runs outside their own conversations.
    """
    run = find_execution(caller.overseeing(), run_id)
    fields = {"question": question_id, "text": text.strip() or None}
    question = _open_question_with_id(run, question_id)
    options = {f"option{n}": each for n, each in enumerate(question.options)}
    fields |= {"text": options[choice]} if choice in options else {"allow": choice or None}
    return answer(caller, run, fields)


def open_question(run: Execution) -> Question:
    if question := run.question:
        return question
    if run.questions and (by := run.asked[-1].by):
        raise Conflict(f"{by} has answered its question already.")
    if run.questions and state.has_lapsed(run.asked[-1]) and run.status != state.CANCELLED:
        raise Conflict("The time for an answer has run out.")
    raise Conflict(f"This run waits on no question. It is {run.status}.")


def asked_in(message: Message) -> tuple[Execution, Question] | None:
    """Find the run and the question that this notice announced, even if it is closed now."""
    found = HOW_TO_ANSWER.match(message.text.rpartition("\n\n")[2])
    if not (found and message.origin == Message.NOTICE):
        return None
    run = Execution.objects.filter(pk=found[1], conversation=message.conversation_id).first()
    if not run:
        return None
    asked = [each for each in run.asked if each.asked_at and was_asked_by(each, message.created_at)]
    return (run, asked[-1]) if asked else None


def was_asked_by(question: Question, time: datetime) -> bool:
    return datetime.fromisoformat(str(question.asked_at)) <= time


def _open_question_with_id(run: Execution, id: str) -> Question:
    if earlier := next((each for each in run.asked if each.id == id and each.by), None):
        raise Conflict(f"{earlier.by} has answered that question already.")
    if (question := open_question(run)).id != id:
        raise Conflict("That is not the question that this run waits on. Look at it again.")
    return question


def _keep_for_its_wakeup(
    caller: Caller, wakeup: Wakeup | None, run: Execution, question: Question
) -> bool:
    """Add the allowed call to the wake-up's rules, and return whether it was added.

    The operator allowed the call for this run's task, so it is not added if a non-operator has
    edited the wake-up since.
    """
    if not wakeup:
        return False
    rules = wakeup.allow or []
    if len(rules) >= MOST_GRANTS:
        return False
    if wakeup.changes.filter(at__gte=run.created_at, actor__is_operator=False).exclude(fields={}):
        return False
    wakeup.allow = list(dict.fromkeys([*rules, question.always_rule]))
    wakeup.save(update_fields=["allow"])
    fields = {"allow": {"from": rules or None, "to": wakeup.allow}}
    wakeup.changes.create(actor=caller.principal, action="edited", fields=fields, at=clock.now())
    return True


def _asking(run: Execution, question: Question, person: int, now: datetime) -> Post:
    which, time = f"{run.id} {question.id}", duration_in_words(settings.WAKEFUL_APPROVAL_SECONDS)
    subject = run.wakeup_id and subject_of(
        run.triggered_by, run.wakeup_id, run.wakeup_name, run.message.task
    )
    asker = f"{run.agent}, in the {subject}," if subject else str(run.agent)
    block, buttons = "", []
    if question.tool:
        reason = question.text and f"It says: {as_text(question.text)}"
        call = f"{asker} asks to use {as_code(question.tool)} in {as_code(question.folder)}."
        start = sentences(call, question.warning, STRANGERS_TEXT * run.from_outside, reason)
        how = f"An operator has {time} to read the whole call and decide, at {_page_of(run)}"
        if fits_a_chat(question):
            block, buttons = f"```\n{question.detail}\n```", [f"{v} {which}" for v in DECISIONS]
            how = f"An operator has {time} to say `!approve {which}` or `!deny {run.id}`."
    else:
        start = sentences(question.warning, f"{asker} asks: {as_text(question.text)}")
        if question.options:
            block = f"It offers {listed(map(as_code, question.options), 'or')}."
        buttons = [f"option{n} {which}" for n in range(len(question.options))]
        how = f"It waits {time} for `!answer {run.id} TEXT`."
    about = About(Severity.WARNING, subject or "", f"executions/{run.id}", buttons=tuple(buttons))
    post = notice(run.conversation_id, run.thread_id, start, now, person, about)
    # The call is appended afterwards, since `notice` rewrites quotations and it must stay exact.
    post.message.text = "\n\n".join(filter(None, [post.message.text, block, how]))
    return post


def _page_of(run: Execution) -> str:
    return f"{public_url()}/executions/{run.id}"
