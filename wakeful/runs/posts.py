"""Posting the replies and notices of ended runs, and choosing who is notified."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from wakeful.conversations.mentions import agent_posts
from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import OWNER, About, Post, Severity, notice, subject_of
from wakeful.conversations.queries import new_message
from wakeful.conversations.threads import by_hand, note_said
from wakeful.notifications.outbox import announce, clear_findings, notify
from wakeful.runners.coding.base import SESSION_NOTE
from wakeful.runs import changes, queries
from wakeful.runs.follow import Verdicts, keeps_a_finding
from wakeful.runs.state import FAILED


def post_results(ended: Sequence[Execution], verdicts: Verdicts, now: datetime) -> list[Post]:
    """Post the runs' notices of failures, changes and notes, and then their replies."""
    notes = _new_notes(ended)
    notices = [_notice(run, notes.get(run.id, []), now) for run in ended]
    answered = [run for run in ended if run.reply and run.id not in verdicts.confirmed]
    replies = agent_posts([(_reply(run, now), run.lineage) for run in answered], now)
    posts = [*filter(None, notices), *map(_addressed, answered, replies)]
    announce(posts)
    note_said(e.message for r, e in zip(answered, replies, strict=True) if not r.conversation_key)
    # Offer confirmed findings again, since a new or unreachable channel may have missed them.
    notify(
        [
            _repeated_finding(run, text, now)
            for run in ended
            if (text := verdicts.confirmed.get(run.id))
        ]
    )
    cleared = [run for run in verdicts.cleared if not run.conversation_key]
    clear_findings([_about(run, Severity.SUCCESS) for run in cleared], now)
    return posts


def _repeated_finding(run: Execution, finding: str, now: datetime) -> Post:
    message = _reply(run, now)
    message.id, message.text = run.message_id, finding
    return _addressed(run, Post(message))


def _notice(run: Execution, notes: list[str], now: datetime) -> Post | None:
    """Build the notice of a run's failure, changes and notes, or return None if it has none.

    Only chat's failures are included, since a wake-up reports its own, once in a streak.
    """
    has_failed = run.status == FAILED
    news = []
    if has_failed and not run.wakeup_id:
        news.append(f"{run.agent} could not answer. {run.error}")
    news += filter(None, [changes.in_words(run.changes)])
    if not (news or notes):
        return None
    text = " ".join([*news, *notes, by_hand(run.resume_command)]).strip()
    post = notice(run.conversation_id, run.thread_id, text, now)
    post.message.about_run = run.id
    if run.reply or has_failed:  # The person is notified by the reply, or by the wake-up's alert.
        return post
    about = _about(run, Severity.FAILURE if run.error else Severity.WARNING)
    return replace(post, notify=_person_of(run), about=replace(about, finding=None))


def _reply(run: Execution, now: datetime) -> Message:
    reply = new_message(
        conversation_id=run.conversation_id,
        thread_id=run.thread_id,
        author_id=run.agent_id,
        text=run.reply,
        origin=Message.REPLY,
        answers_wakeup=run.wakeup_id,
        created_at=now,
    )
    Message.author.field.set_cached_value(reply, run.agent)
    return reply


def _addressed(run: Execution, reply: Post) -> Post:
    if (person := _person_of(run)) is None:
        return reply
    finder = [f"Found by {run.agent.name}."] if run.silent else []
    lines = [
        *finder,
        changes.in_words(run.changes),
        *(run.notes or ()),
        by_hand(run.resume_command),
    ]
    footer = "\n".join(filter(None, lines))
    about = _about(run, Severity.WARNING if run.silent or run.was_denied else Severity.INFO)
    return replace(reply, notify=person, about=replace(about, footer=footer))


def _person_of(run: Execution) -> int | None:
    """Return whom to notify of a wake-up's result, or None for chat and for a team's members."""
    is_the_result = run.wakeup_id and (run.coordinates or not run.team)
    return (run.requester_id or OWNER) if is_the_result else None


def _about(run: Execution, severity: Severity) -> About:
    if not run.wakeup_id:
        return About(severity, page=f"executions/{run.id}")
    first_line = run.message.task.partition("\n")[0]
    subject = subject_of(run.triggered_by, run.wakeup_id, run.wakeup_name, first_line)
    finding = (run.wakeup_id, run.agent_id) if keeps_a_finding(run) else None
    return About(severity, subject, f"executions/{run.id}", finding=finding)


def _new_notes(ended: Sequence[Execution]) -> dict[str, list[str]]:
    """Return each run's notes, by run id, without those that its wake-up's previous run had.

    Otherwise a schedule that is denied the same tool each minute would say so each time.
    """
    notes = {run.id: run.notes for run in ended if run.notes}
    repeating = [run for run in ended if run.notes and run.wakeup_id]
    asked = [(run.conversation_id, run.wakeup_id, run.agent_id, run.id) for run in repeating]
    for run, rows in zip(repeating, queries.notes_before(asked), strict=True):
        told = [note for (earlier,) in rows for note in earlier or ()]
        is_mute = run.silent and not run.reply
        notes[run.id] = [
            note
            for note in notes[run.id]
            if note not in told and not (is_mute and note.startswith(SESSION_NOTE))
        ]
    return notes
