"""The message that a due time posts, and the executions that it starts."""

from dataclasses import replace

from django.conf import settings

from wakeful.conversations.models.message import new_message_id
from wakeful.conversations.posting import OWNER, Post, wake
from wakeful.conversations.queries import new_message
from wakeful.masking import passwords_in, with_passwords, without_passwords
from wakeful.timing.public_holidays import doubt_about
from wakeful.tools.registry import narrowed
from wakeful.wakeups.due_times import DueTime, due_times
from wakeful.wakeups.models import Cause
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, duration_in_words, in_words

REMARKS = {
    Cause.MANUAL: "It was run by hand.",
    Cause.SNOOZE: "It was snoozed until now.",
    Cause.NAG: "It comes again until it is marked done: `!done {id}`.",
}


def post_of(due: DueTime, text: str, lateness: str) -> Post:
    wakeup, policy = due.wakeup, policy_of(due.wakeup)
    doubt = wakeup.holidays and doubt_about(
        wakeup.holidays, due.due_at.astimezone(wakeup.zone).year
    )
    lead_in = wakeup.lead_in and not wakeup.notify_only and f'The request began "{wakeup.lead_in}".'
    remark = " ".join(filter(None, [lead_in or "", _cause_of(due), lateness, doubt]))
    tag = f"{policy.label(wakeup)} "
    # Mask passwords again if a gate has changed the text.
    passwords = wakeup.passwords
    if text != wakeup.text:
        passwords = passwords_in(with_passwords(text, passwords)) or None
        text = without_passwords(text)
    # A check adds its output after the task. A hook may replace the task altogether.
    task = wakeup.text if text.startswith(wakeup.text) else text
    message = new_message(
        id=new_message_id(after=due.context.last_posted),
        conversation_id=wakeup.conversation_id,
        thread_id=None if wakeup.new_thread else wakeup.thread_id,
        author_id=wakeup.author_id,
        text=tag + text + (f"\n\n({remark})" if remark else ""),
        passwords=passwords,
        task_start=len(tag),
        task_end=len(tag) + len(task),
        mentions=[name for name in wakeup.mentions if name in due.roster],
        origin=wakeup.kind,
        silent=wakeup.silent,
        wakeup_id=wakeup.id,
        scheduled_for=due.due_at,
        created_at=due.now,
    )
    if wakeup.notify_only:
        return Post(message, notify=wakeup.requester_id or OWNER, about=about_wakeup(wakeup))
    options = wakeup.run_options() | {
        "conversation_key": due.roster.key,
        "gives_way": bool(due.roster.key) and wakeup.recurring and due.cause == Cause.RULE,
        "wakeup_name": wakeup.name,
        "despite_pause": bool(wakeup.pause),
    }
    if due.cause in (Cause.MANUAL, Cause.SNOOZE):
        options["depth"] = wakeup.extra_depth
    if heard := due.heard:
        depth = max(wakeup.depth, heard["depth"])
        options |= {"event_id": heard["event"], "event_count": heard["count"], "depth": depth}
        options["allowed_tools"] = narrowed(wakeup.allowed_tools, heard.get("tools"))
        options["from_outside"] = wakeup.from_outside or heard.get("from_outside", False)
    in_loop = wakeup.is_loop and bool(heard or wakeup.rule_at or wakeup.listens)
    if in_loop or (wakeup.last_message_id and wakeup.history_limit != 0):
        options |= {"previous_message_id": wakeup.last_message_id, "in_loop": in_loop}
    if due.cause not in (Cause.RULE, Cause.EVENT, Cause.RESUME):
        limit = wakeup.run_tools if due.cause == Cause.MANUAL else wakeup.extra_tools
        options["allowed_tools"] = narrowed(wakeup.allowed_tools, limit)
    if wakeup.new_thread:
        # A silent message is hidden, so findings go to the room instead of a thread under it.
        options |= {"history_limit": 0} if wakeup.silent else {"thread_id": message.id}
    executions = wake(due.responders, message, **options)
    post = Post(message, executions, policy.discussion_seconds(wakeup))
    if executions or wakeup.silent:
        return post
    return replace(post, notify=wakeup.requester_id or OWNER, about=about_wakeup(wakeup))


def lateness_of(due: DueTime) -> str:
    earlier, seconds = due.backlog.earlier, (due.now - due.due_at).total_seconds()
    if seconds <= settings.WAKEFUL_LATE_SECONDS and not earlier:
        return ""
    time = in_words(due.due_at, due.wakeup.rule.zone)
    text = f"This is {duration_in_words(seconds)} late: it was due {time}."
    text = text if seconds >= 1 else f"This was due {time}."
    return f"{text} It also stands for {due_times(earlier)} missed before." if earlier else text


def _cause_of(due: DueTime) -> str:
    """Say why the time is due. An event is named, but its data is never quoted."""
    wakeup = due.wakeup
    if heard := due.heard:
        times = f", {counted(heard['count'], 'time')}" if heard["count"] > 1 else ""
        return f"It follows {heard['awaited']}{times}."
    if wakeup.takes_events and due.cause == Cause.RULE and not wakeup.recurring:
        return f"This is its deadline: it was waiting for {wakeup.awaited}."
    return REMARKS.get(due.cause, "").format(id=wakeup.id)
