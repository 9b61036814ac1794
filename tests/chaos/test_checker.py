"""Each of the checker's checks can fail."""

from collections import defaultdict

import pytest

from tests.chaos import checker
from tests.chaos.checker import Promise
from tests.chaos.database import Database, seconds
from tests.chaos.world import Call

DUE = seconds(TIME := "2027-01-13 10:00:00")
HEALTHY = {
    "wakeups_wakeup (id, status)": "('tmr_1', 'fired')",
    "wakeups_firing (wakeup_id, due_at, count, outcome, message_id, reason)": (
        f"('tmr_1', '{TIME}', 1, 'posted', 'msg_1', '')"
    ),
    "conversations_message (id, conversation_id, wakeup_id, scheduled_for, origin, text)": (
        f"('msg_1', 'con_1', 'tmr_1', '{TIME}', 'timer', 'Go'), "
        "('msg_2', 'con_1', NULL, NULL, 'reply', 'exe_1')"
    ),
    "conversations_execution (id, message_id, wakeup_id, status, attempt)": (
        "('exe_1', 'msg_1', 'tmr_1', 'succeeded', 1)"
    ),
}
CALL = Call(1, "tmr_1", DUE, DUE + 0.01)
AGAIN = (
    "INSERT INTO conversations_message SELECT 'msg_3', 'con_1', wakeup_id, scheduled_for, origin, "
    "text FROM conversations_message WHERE id = "
)


@pytest.fixture
def sql(tmp_path):
    sql = Database(None, tmp_path)
    for table, rows in HEALTHY.items():
        sql(f"CREATE TABLE {table}")
        sql(f"INSERT INTO {table} VALUES {rows}")
    return sql


def complaints(sql, promise=None, calls=(CALL,)):
    ledger = {"tmr_1": promise or Promise([DUE])}
    return " ".join(checker.complaints(sql, ledger, defaultdict(list, exe_1=list(calls))))


def test_healthy_history_has_no_complaint(sql):
    assert complaints(sql) == ""
    assert complaints(sql, Promise([DUE], runs_at_end=checker.runs_of(sql, "tmr_1"))) == ""
    assert not list(checker.missed_by_follower(sql, "con_1", ["msg_1", "msg_2"]))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (f"{AGAIN} 'msg_1'", "Posted twice"),
        (f"{AGAIN} 'msg_2'", "Reply lost or posted twice"),
        ("DELETE FROM conversations_message WHERE id = 'msg_1'", "Lost: the message"),
        ("UPDATE wakeups_firing SET outcome = 'missed'", "Lost or counted twice"),
        ("UPDATE wakeups_wakeup SET status = 'paused'", "tmr_1 is paused"),
        ("UPDATE conversations_execution SET status = 'cancelled'", "exe_1 is cancelled"),
    ],
)
def test_wrong_row_is_found(sql, change, complaint):
    sql(change)
    assert complaint in complaints(sql)


@pytest.mark.parametrize(
    ("promise", "complaint"),
    [
        (Promise([DUE + 3]), "at no time of its own"),
        (Promise([]), "at no time of its own"),
        (Promise(None, postings=range(3, 4)), "Posted 1 times"),
        (Promise([DUE], posted_while_held=1), "while paused or awaiting approval"),
        (Promise([DUE], answers_taken=["1"]), "first answer did not count"),
        (Promise([DUE], runs_at_end={}), "Posted after its cancel"),
        (Promise([DUE], runs_at_end={"exe_1": ("queued", 1)}), "left queued"),
        (Promise([DUE], runs_at_end={"exe_1": ("cancelled", 0)}), "Started"),
    ],
)
def test_broken_promise_is_found(sql, promise, complaint):
    assert complaint in complaints(sql, promise)


@pytest.mark.parametrize(
    ("calls", "complaint"),
    [
        ([], "after 0 calls"),
        ([CALL, CALL], "attempt was made twice"),
        ([CALL._replace(heard_at=DUE - 0.01)], "called early"),
        ([CALL._replace(wakeup="tmr_2")], "another firing"),
    ],
)
def test_wrong_call_is_found(sql, calls, complaint):
    assert complaint in complaints(sql, calls=calls)


def test_gap_in_a_readers_messages_is_found(sql):
    assert list(checker.missed_by_follower(sql, "con_1", ["msg_2"]))


def test_run_that_is_given_up_after_sleep_is_found():
    assert len(checker.lost_in_sleep({"a": 0, "b": 1}, {"a": 1, "b": 1})) == 1


def test_checks_of_bad_runs_and_outages_can_fail(sql):
    errors = {"tmr_1": "ZeroDivisionError"}
    assert checker.set_aside_in_silence(sql, errors)
    sql("UPDATE conversations_message SET origin = 'notice', text = 'The timer tmr_1 has failed.'")
    assert not checker.set_aside_in_silence(sql, errors)
    assert checker.set_aside_in_silence(sql, {"tmr_1": ""})
    outages = (9, 1, 1), (99, 1, 1), (9, 2, 1), (9, 1, 0)
    assert [len(checker.outage_was_not_one(*each)) for each in outages] == [0, 1, 1, 1]
