"""Compares what was acknowledged with what was posted, and with what the agent received."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.chaos.database import seconds

RESUMES_WITHIN = 2
CLOSE = 0.003
MOST_CALLS_WHILE_DOWN = 30


@dataclass
class Promise:
    due_times: list[float] | None
    """None if they can't be known beforehand."""
    postings: range | None = None
    runs_at_end: dict | None = None
    """Each run's status and attempt, just after a cancel or a removal was acknowledged."""
    posted_while_held: int = 0
    is_corrupted: bool = False
    answers_taken: list[str] | None = None
    """Of the answers "1" and "2" to its run's question, those that were acknowledged."""
    is_on_events: bool = False
    """Then it is due when one comes, whatever the clock has done meanwhile."""

    @property
    def is_ended(self):
        return self.runs_at_end is not None


def postings_of(sql, wakeup):
    return len(runs_of(sql, wakeup))


def runs_of(sql, wakeup):
    rows = sql.patiently(
        "SELECT e.id, e.status, attempt FROM wakeups_firing f JOIN conversations_execution e "
        f"ON e.message_id = f.message_id WHERE f.wakeup_id = '{wakeup}'"
    )
    return {id: (status, attempt) for id, status, attempt in rows}


def complaints(sql, ledger, calls):
    messages = sql(
        "SELECT id, wakeup_id, scheduled_for FROM conversations_message WHERE wakeup_id IS NOT NULL"
    )
    posts = {id: (wakeup, seconds(due)) for id, wakeup, due in messages}
    runs = sql("SELECT id, message_id, wakeup_id, status, attempt FROM conversations_execution")
    replies = sql("SELECT text FROM conversations_message WHERE origin = 'reply'")
    yield from _postings(ledger, posts)
    yield from _accounts(sql, ledger, posts)
    yield from _endings(ledger, runs)
    yield from _executions(ledger, runs, replies, posts, calls)


def missed_by_follower(sql, room, seen):
    stored = sql(
        f"SELECT id FROM conversations_message WHERE conversation_id = '{room}' ORDER BY id"
    )
    if seen != [id for (id,) in stored if id <= seen[-1]]:
        yield f"A reader of {room} missed messages, or got them out of order."


def lost_in_sleep(losses_before, losses_after):
    return [
        f"Taken for lost after sleep: {id}."
        for id, n in losses_after.items()
        if n > losses_before[id]
    ]


def set_aside_in_silence(sql, errors):
    """`errors` has the error of each wake-up's run, for which a stage was made to raise."""
    notices = "SELECT id FROM conversations_message WHERE origin = 'notice' AND text LIKE '%{}%'"
    return [
        f"Not set aside, or not told of: {wakeup}, with the error {error!r}."
        for wakeup, error in errors.items()
        if "ZeroDivisionError" not in error or not sql(notices.format(wakeup))
    ]


def outage_was_not_one(calls, alerts, recoveries):
    is_one = calls <= MOST_CALLS_WHILE_DOWN and alerts == recoveries == 1
    return [] if is_one else [f"An outage had {calls} calls, {alerts} alerts, {recoveries} ends."]


def longest_wait(sql, deaths):
    """From a death to the first firing that began after it."""
    fired = sorted(seconds(at) for (at,) in sql("SELECT DISTINCT fired_at FROM wakeups_firing"))
    return max((fired[bisect_right(fired, at + 0.1)] - at for at in deaths), default=0)


def _postings(ledger, posts):
    for (wakeup, due), times in Counter(posts.values()).items():
        if times > 1:
            yield f"Posted twice: {wakeup} at {due}."
        if not (promise := ledger.get(wakeup)):
            yield f"Posted, but never acknowledged: {wakeup}."
        elif promise.due_times is not None and all(abs(due - t) > CLOSE for t in promise.due_times):
            yield f"Posted at no time of its own: {wakeup} at {due}."
    counts = Counter(wakeup for wakeup, _ in posts.values())
    for wakeup, promise in ledger.items():
        if promise.postings and counts[wakeup] not in promise.postings:
            yield f"Posted {counts[wakeup]} times: {wakeup}."
        if promise.posted_while_held:
            yield f"Posted while paused or awaiting approval: {wakeup}."


def _accounts(sql, ledger, posts):
    """Each due time has one firing. It may be lost only where another stands for it."""
    accounts, last_posted, last_collapsed = (
        defaultdict(list),
        defaultdict(float),
        defaultdict(float),
    )
    for wakeup, due, count, outcome, message, reason in sql(
        "SELECT wakeup_id, due_at, count, outcome, message_id, reason FROM wakeups_firing"
    ):
        if outcome == "skipped" and "agent was down" in reason:
            outcome, last_collapsed[wakeup] = "collapsed", max(last_collapsed[wakeup], seconds(due))
        accounts[wakeup] += [(seconds(due) + n, outcome) for n in range(count)]
        if outcome == "posted" and message not in posts:
            yield f"Lost: the message of {wakeup} at {due}."
        elif outcome == "posted":
            last_posted[wakeup] = max(last_posted[wakeup], seconds(due))
    statuses = dict(sql("SELECT id, status FROM wakeups_wakeup"))
    for wakeup, promise in ledger.items():
        if statuses.get(wakeup) not in ("fired", "cancelled", "failed"):
            yield f"Lost: {wakeup} is {statuses.get(wakeup)}."
        for due in () if promise.is_corrupted else promise.due_times or ():
            found = [outcome for at, outcome in accounts[wakeup] if abs(at - due) < CLOSE]
            latest = max(last_posted[wakeup], last_collapsed[wakeup])
            is_made_up = found == ["missed"] and due < latest
            # A repeat collapses only into a run that an earlier time of the series has left.
            is_made_up |= found == ["collapsed"] and wakeup[:3] == "sch" and last_posted[wakeup] > 0
            is_excused = promise.is_ended and found in ([], ["skipped"])
            is_owed = wakeup[:3] == "sch" and not found and due < last_posted[wakeup]
            if not (found == ["posted"] or is_made_up or is_excused) or is_owed:
                yield f"Lost or counted twice: {wakeup} at {due} has {found}."


def _endings(ledger, runs):
    """By what was there at the answer, and not by times, since the clock steps."""
    for id, _, wakeup, _, attempt in runs:
        if (at_end := ledger[wakeup].runs_at_end if wakeup in ledger else None) is None:
            continue
        if id not in at_end:
            yield f"Posted after its cancel: {wakeup}."
        elif at_end[id][0] == "queued" or attempt > at_end[id][1]:
            yield f"Started, or left queued, after its cancel: {id}."


def _executions(ledger, runs, replies, posts, calls):
    replies = Counter(text for (text,) in replies)
    if Counter(message for _, message, *_ in runs) != Counter(list(posts)):
        yield "The postings and the executions are not one to one."
    for id, message, wakeup, status, _ in runs:
        told = calls.get(id, [])
        is_stopped = status == "cancelled" and wakeup in ledger and ledger[wakeup].is_ended
        if not (is_stopped or status == "failed" or (status == "succeeded" and told)):
            yield f"Lost: {id} is {status}, after {len(told)} calls."
        if replies.pop(id, 0) != (status == "succeeded"):
            yield f"Reply lost or posted twice: {id}."
        if len({each.attempt for each in told}) != len(told):
            yield f"An attempt was made twice: {id}."
        if {(each.wakeup, each.due) for each in told} - {posts.get(message)}:
            yield f"The agent was told of another firing: {id}."
        if wakeup in ledger and (taken := ledger[wakeup].answers_taken) is not None:
            heard = [each.answer for each in told]
            if "2" in taken or heard[-1] != "1" or None in heard[heard.index("1") :]:
                yield f"The first answer did not count, once: {id} took {taken}, heard {heard}."
        early = [each for each in told if each.heard_at < each.due - CLOSE]
        if early and not (wakeup in ledger and ledger[wakeup].is_on_events):
            yield f"The agent was called early: {id}, {early[0]}."
    if replies or calls.keys() - {id for id, *_ in runs}:
        yield "There are replies or calls of no execution."
