"""What is posted when an execution has ended, and who is notified of it."""

from dataclasses import replace
from datetime import datetime

from wakeful.conversations.chat.discussions import agent_post
from wakeful.conversations.chat.posting import OWNER, About, Post, Severity, notice, subject_of
from wakeful.conversations.executions.sessions import by_hand
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.queries import new_message
from wakeful.runners.coding.base import SESSION_NOTE


def posts_of(ended: Execution, now: datetime) -> list[Post]:
    """Its reply, after a notice if there is something to tell. One of them is notified."""
    is_the_result = ended.wakeup_id and (ended.coordinates or not ended.team)
    person = (ended.requester_id or OWNER) if is_the_result else None
    news, resume = _news_of(ended), by_hand(ended.resume_command)
    text = f"{news} {resume}".strip()
    notices = [notice(ended.conversation_id, ended.thread_id, text, now)] if news else []
    if not ended.reply:
        has_its_own_alert = ended.status == Execution.Status.FAILED and not ended.limited
        if has_its_own_alert or not notices:
            return notices
        about = about_run(ended, Severity.FAILURE if ended.error else Severity.WARNING)
        return [replace(notices[0], notify=person, about=replace(about, finding=None))]
    reply = new_message(
        conversation_id=ended.conversation_id,
        thread_id=ended.thread_id,
        author_id=ended.agent_id,
        text=ended.reply,
        origin=Message.REPLY,
        created_at=now,
    )
    finder = [f"Found by {ended.agent.name}."] if ended.silent else []
    footer = "\n".join([*finder, *(ended.notes or ()), resume]).strip()
    post = agent_post(reply, ended.lineage)
    if person is not None:
        about = about_run(ended, Severity.WARNING if ended.silent else Severity.INFO)
        post = replace(post, notify=person, about=replace(about, footer=footer))
    return [*notices, post]


def about_run(run: Execution, severity: Severity) -> About:
    """What each of several events has led to is a finding of its own, even in the same words."""
    if not run.wakeup_id:
        return About(severity, page=f"executions/{run.id}")
    task = run.message.text.partition("] ")[2].partition("\n")[0]
    subject = subject_of(run.triggered_by, run.wakeup_id, run.wakeup_name, task)
    finding = (run.wakeup_id, run.agent_id) if run.silent and not run.event_id else None
    return About(severity, subject, f"executions/{run.id}", finding=finding)


def _news_of(ended: Execution) -> str:
    """A wake-up reports its own failures, once a streak. A usage limit is not among those."""
    has_failed = ended.status == Execution.Status.FAILED and (ended.limited or not ended.wakeup_id)
    failure = [f"{ended.agent} could not answer. {ended.error}"] if has_failed else []
    return " ".join([*failure, *_new_notes(ended)])


def _new_notes(ended: Execution) -> list[str]:
    """A schedule that is denied the same tool each minute says so once."""
    if not (ended.notes and ended.wakeup_id):
        return list(ended.notes or ())
    earlier = Execution.objects.filter(
        conversation=ended.conversation_id,
        wakeup_id=ended.wakeup_id,
        agent=ended.agent_id,
        pk__lt=ended.pk,
        finished_at__isnull=False,
    )
    told = earlier.values_list("notes", flat=True).first() or ()
    new = [note for note in ended.notes if note not in told]
    is_mute = ended.silent and not ended.reply
    return [note for note in new if not (is_mute and note.startswith(SESSION_NOTE))]
