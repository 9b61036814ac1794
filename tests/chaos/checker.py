"""Compares what was acknowledged with what was posted, and with what the agent received."""

from bisect import bisect_right
from collections import Counter, defaultdict

from tests.chaos.database import seconds

RESUMES_WITHIN = 2
CLOSE = 0.002


def complaints(sql, ledger, calls):
    messages = sql(
        "SELECT id, wakeup_id, scheduled_for, created_at FROM conversations_message "
        "WHERE wakeup_id IS NOT NULL"
    )
    posts = {id: (wakeup, seconds(due), seconds(at)) for id, wakeup, due, at in messages}
    yield from _postings(ledger, posts)
    yield from _accounts(sql, ledger, posts)
    yield from _executions(sql, posts, calls)


def longest_wait(sql, deaths):
    """From a death to the first firing that began after it."""
    fired = sorted(seconds(at) for (at,) in sql("SELECT DISTINCT fired_at FROM wakeups_firing"))
    return max((fired[bisect_right(fired, at + 0.1)] - at for at in deaths), default=0)


def _postings(ledger, posts):
    for (wakeup, due), times in Counter(post[:2] for post in posts.values()).items():
        if times > 1:
            yield f"Posted twice: {wakeup} at {due}."
    for wakeup, due, at in posts.values():
        if not (promise := ledger.get(wakeup)):
            yield f"Posted, but never acknowledged: {wakeup}."
        elif at < due or min(abs(due - each) for each in promise.due_times) > CLOSE:
            yield f"Posted at no time of its own: {wakeup} at {due}."
        elif promise.cancelled_at and (at > promise.cancelled_at or wakeup[:3] != "sch"):
            yield f"Posted though cancelled: {wakeup} at {due}."


def _accounts(sql, ledger, posts):
    """Each due time has one firing. It may be missed only where a later one stands for it."""
    accounts, last_posted = defaultdict(list), defaultdict(float)
    for wakeup, due, count, outcome, message in sql(
        "SELECT wakeup_id, due_at, count, outcome, message_id FROM wakeups_firing"
    ):
        accounts[wakeup] += [(seconds(due) + n, outcome) for n in range(count)]
        if outcome == "posted" and message not in posts:
            yield f"Lost: the message of {wakeup} at {due}."
        elif outcome == "posted":
            last_posted[wakeup] = max(last_posted[wakeup], seconds(due))
    statuses = dict(sql("SELECT id, status FROM wakeups_wakeup"))
    for wakeup, promise in ledger.items():
        if statuses.get(wakeup) not in ("fired", "cancelled", "failed"):
            yield f"Lost: {wakeup} is {statuses.get(wakeup)}."
        if promise.is_corrupted:
            continue
        for due in promise.due_times:
            found = [outcome for at, outcome in accounts[wakeup] if abs(at - due) < CLOSE]
            is_made_up = found == ["missed"] and due < last_posted[wakeup]
            is_excused = promise.cancelled_at and found in ([], ["skipped"])
            is_owed = wakeup[:3] == "sch" and not found and due < (promise.cancel_sent_at or 0)
            if not (found == ["posted"] or is_made_up or is_excused) or is_owed:
                yield f"Lost or counted twice: {wakeup} at {due} has {found}."


def _executions(sql, posts, calls):
    replies = sql("SELECT text FROM conversations_message WHERE origin = 'reply'")
    replies = Counter(text for (text,) in replies)
    runs = sql("SELECT id, message_id, status FROM conversations_execution")
    if Counter(message for _, message, _ in runs) != Counter(list(posts)):
        yield "The postings and the executions are not one to one."
    for id, message, status in runs:
        told = calls.get(id, [])
        if status not in ("succeeded", "failed") or not told:
            yield f"Lost: {id} is {status}, after {len(told)} calls."
        if replies.pop(id, 0) != (status == "succeeded"):
            yield f"Reply lost or posted twice: {id}."
        if len({each["attempt"] for each in told}) != len(told):
            yield f"An attempt was made twice: {id}."
        if {(e["wakeup"], seconds(e["scheduled_for"])) for e in told} - {posts[message][:2]}:
            yield f"The agent was told of another firing: {id}."
    if replies or calls.keys() - {id for id, _, _ in runs}:
        yield "There are replies or calls of no execution."
