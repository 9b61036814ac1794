"""The step for a due time that is posted."""

from django.conf import settings

from wakeful.conversations.models import Message
from wakeful.conversations.posting import Post, wake
from wakeful.db.drafts import draft
from wakeful.timing.words import duration_in_words, in_words
from wakeful.wakeups.advancing import due_times, firings_of, times_left
from wakeful.wakeups.endings import last_words
from wakeful.wakeups.gates import Clearance
from wakeful.wakeups.models import Cause, Firing, Status
from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steps import Step, onward
from wakeful.wakeups.streaks import with_gates_working

REMARKS = {
    Cause.MANUAL: "It was run by hand.",
    Cause.SNOOZE: "It was snoozed until now.",
    Cause.NAG: "It comes again until it is marked done: `!done {id}`.",
}


def fire(occasion: Occasion, clearance: Clearance | None) -> Step:
    wakeup, lateness = occasion.wakeup, _lateness(occasion)
    post = _post(occasion, clearance.text if clearance else wakeup.text, lateness)
    changes = times_left(occasion, was_posted=True) | (clearance.changes if clearance else {})
    state = onward(wakeup, last_message_id=post.message.id, **changes)
    if state["status"] == Status.FIRED and post.executions and policy_of(wakeup).awaits_execution:
        state["status"] = Status.FIRING
    details = {"late": bool(lateness), "message_id": post.message.id}
    firings = firings_of(occasion, Firing.Outcome.POSTED, lateness, **details)
    step = Step(state, firings, [post, *last_words(occasion, state)])
    return with_gates_working(wakeup, step, occasion.now) if clearance else step


def _post(occasion: Occasion, text: str, lateness: str) -> Post:
    wakeup, policy = occasion.wakeup, policy_of(occasion.wakeup)
    remark = f"{REMARKS.get(occasion.cause, '').format(id=wakeup.id)} {lateness}".strip()
    message = draft(
        Message,
        conversation_id=wakeup.conversation_id,
        thread_id=None if wakeup.new_thread else wakeup.thread_id,
        author_id=wakeup.author_id,
        text=f"{policy.label(wakeup)} {text}" + (f"\n\n({remark})" if remark else ""),
        mentions=[name for name in wakeup.mentions if name in occasion.roster],
        origin=wakeup.kind,
        silent=wakeup.silent,
        wakeup_id=wakeup.id,
        scheduled_for=occasion.due_at,
        created_at=occasion.now,
    )
    if wakeup.notify_only:
        return Post(message, notify=wakeup.requester_id)
    options = wakeup.run_options()
    if occasion.cause in (Cause.MANUAL, Cause.SNOOZE):
        options["depth"] = wakeup.extra_depth
    if wakeup.new_thread:
        # Nobody sees a silent root, so its findings go to the room.
        options |= {"history_limit": 0} if wakeup.silent else {"thread_id": message.id}
    executions = wake(occasion.responders, message, **options)
    notify = None if executions or wakeup.silent else wakeup.requester_id
    return Post(message, executions, policy.discussion_seconds(wakeup), notify)


def _lateness(occasion: Occasion) -> str:
    earlier, seconds = occasion.backlog.earlier, (occasion.now - occasion.due_at).total_seconds()
    if seconds <= settings.WAKEFUL_LATE_SECONDS and not earlier:
        return ""
    due = in_words(occasion.due_at, occasion.wakeup.rule.zone)
    text = f"This is {duration_in_words(seconds)} late: it was due {due}."
    return f"{text} It also stands for {due_times(earlier)} missed before." if earlier else text
