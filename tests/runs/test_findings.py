"""A finding is a state: it opens, changes and clears."""

import os
import re
import subprocess

import pytest

from tests.support.clients import answer, answer_all, brief, metrics_for, start, told
from tests.support.sites import ROOT
from wakeful.members.removal import remove_principal
from wakeful.notifications.sending import send_due
from wakeful.runners.outcomes import Failed
from wakeful.upkeep import monitoring


@pytest.fixture
def check(clock, ada, room):
    return ada.schedule(room, "every minute quietly @ops check", name="disk")


@pytest.fixture
def play(clock, ada, check):
    """Has the check give these answers, and gives its finding."""

    def play(*answers):
        for each in answers:
            clock.tick(minutes=1), answer_all(each)
        return ada.again(check)["finding"]

    return play


@pytest.fixture
def pushed(owner, room, receiver):
    owner.post("channels", {"conversation": room, "url": receiver.url.replace("http", "json")})

    def look():
        send_due()
        calls, receiver.calls[:] = list(receiver.calls), []
        return [call.json["message"].rpartition("\n\n")[0] for call in calls]

    return look


def test_it_opens_stands_changes_and_clears(clock, ada, room, check, play, pushed):
    assert (play("Full"), ada.again(check)["finding_since"]) == ("Full", "2027-01-13T10:01:00Z")
    clock.tick(minutes=1)
    (run,) = start()
    assert (told(run)["finding"], "answer UNCHANGED" in brief(run).as_prompt()) == ("Full", True)
    answer(run, "UNCHANGED")
    assert play(" **unchanged.** ", "```\nUNCHANGED\n```", Failed("Gone.")) == "Full"
    assert play(more := "UNCHANGED\nBut /tmp is full too") == more
    assert ada.again(check)["finding_since"] == "2027-01-13T10:01:00Z"
    assert (play("NO_REPLY"), ada.again(check)["finding_since"]) == (None, None)
    assert [each["text"] for each in ada.messages(room) if each["author"] == "ops"] == [
        "Full",
        more,
    ]
    assert [each[:9] for each in pushed() if "schedule" not in each] == [
        *("Full", "UNCHANGED", "It has no")
    ]


def test_unchanged_with_nothing_open_is_posted_and_opens_nothing(ada, room, play, pushed):
    assert play("UNCHANGED", "UNCHANGED") is None
    assert (ada.texts(room), pushed()) == (["UNCHANGED"] * 2, ["UNCHANGED"])


def test_new_channel_hears_of_a_finding_that_stands(request, play):
    play("Full")
    pushed = request.getfixturevalue("pushed")
    play("UNCHANGED", "UNCHANGED")
    assert pushed() == ["Full"]


@pytest.mark.parametrize(("is_a_model", "left"), [(True, "Full"), (False, None)])
def test_only_a_models_blank_answer_leaves_it_open(owner, ada, room, alias, play, is_a_model, left):
    owner.patch("agents/ops", {"model": "default"} if is_a_model else {})
    assert (play("Full", " \n "), ada.texts(room)) == (left, ["Full"])


def test_well_known_marker_counts_only_as_the_whole_answer(play):
    markers = "[SILENT]", " [silent]\r\n", "`HEARTBEAT_OK`", '{"action":"NO_REPLY"}'
    for marker in (*markers, '```json\n{\n  "action": "no_reply"\n}\n```', "<silent/>"):
        assert play("Full", marker) is None, marker
    words = (
        '{"alarm": "SILENT"}',
        '{"backup": "unchanged"}',
        "Silent",
        "[SILENT] but full",
        '{"action": "NO_REPLY", "disk": "full"}',
    )
    for finding in (*words, "HEARTBEAT_OK\nThe disk is full"):
        assert play(finding) == finding


def test_finding_goes_with_its_agent_its_silence_or_its_wakeup(ada, check, play):
    play("Full"), ada.edit(check, mentions=["lead"], text="check")
    assert (play(), play("Slow")) == ("Full", "Slow")
    ada.edit(check, silent=False), ada.edit(check, silent=True)
    assert (play(), play("Full")) == (None, "Full")
    assert ada.steer(check, "pause")["finding"] == "Full"
    assert ada.steer(check, "cancel")["finding"] is None


def test_check_has_its_own_history_and_what_people_said(clock, ada, room, check):
    others = [
        ada.schedule(room, "every minute quietly @ops check certificates"),
        ada.schedule(room, "every minute @ops report"),
        fresh := ada.schedule(room, "every minute quietly @ops check DNS", new_thread=True),
    ]
    ada.say(room, "@ada /tmp may fill up")
    for _ in range(2):
        clock.tick(minutes=1)
        heard = {}
        while runs := start():
            heard |= {run.wakeup_id: told(run) for run in runs}
            for run in runs:
                answer(run, Failed("No.") if run.wakeup_id == others[1]["id"] else run.wakeup_id)
    history = [each["text"] for each in heard[check["id"]]["history"]]
    assert history == ["@ada /tmp may fill up", check["id"]]
    assert (heard[fresh["id"]]["history"], heard[fresh["id"]]["finding"]) == ([], fresh["id"])


def test_removal_that_stops_many_checks_is_one_alert(owner, ada, ops, room, pushed):
    for n in range(28):
        owner.schedule(room, "every hour quietly @ops check", name=f"check {n}")
    remove_principal(ops.principal)
    (alert,) = pushed()
    assert (alert.count("is paused") + int(alert.split("And ")[1].split()[0])) == 28
    assert len(owner.notices(room)) == 28


def test_open_finding_is_on_the_pages(as_, ada, check, play):
    play("<b>Full</b>")
    for path in ("/overview", "/timers", f"/wakeups/{check['id']}"):
        assert "&lt;b&gt;Full" in as_(ada).get(path).text


def series(owner, name):
    lines = [e for e in metrics_for(owner).splitlines() if e.startswith(f"wakeful_{name}")]
    return [float(each.rpartition(" ")[2]) for each in lines]


def test_metrics_have_each_named_check_up_to_a_bound(
    clock, owner, ada, room, bot, play, monkeypatch
):
    bot.post(
        "schedules", {"request": "daily at 9 quietly look", "name": "x", "conversation_key": 1}
    )
    assert series(owner, "check_") == [0, 0, 0]
    play("Full", Failed("Gone."))
    assert series(owner, "check_") == [1799834460, 1, 1]
    play("")
    assert series(owner, "check_") == [1799834580, 0, 0]
    play("Full"), ada.schedule(room, "daily at 9 quietly look", name="other")
    monkeypatch.setattr(monitoring, "MOST_CHECKS", 1)
    assert (series(owner, "check_finding_open"), series(owner, "checks_left_out")) == ([1], [1])


def test_promtool_accepts_the_metrics_and_the_example_of_rules(owner, ada, room, play):
    if not (promtool := os.environ.get("PROMTOOL")):
        pytest.skip("needs Prometheus's promtool: set PROMTOOL")
    play("Full"), ada.schedule(room, "daily at 9 quietly look", name='a "b" \\ ü')
    text, rules = metrics_for(owner), ROOT / "examples/deploy/alerts.yml"
    for arguments, given in ((["metrics"], text), (["rules", rules], "")):
        done = subprocess.run(
            [promtool, "check", *arguments], input=given, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    used = set(re.findall(r"wakeful_\w+", rules.read_text()))
    assert used <= set(re.findall(r"^\w+", text, re.MULTILINE))
