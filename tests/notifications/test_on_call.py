"""Alerts for someone on call: one when something breaks, one when it recovers, and none lost."""

import email.policy
import re
import socket
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from django.utils import timezone

from tests.support.clients import (
    Client,
    answer,
    answer_all,
    ask_gates,
    eventually,
    finish,
    fire,
    room_of,
    start,
    told,
)
from tests.support.webhooks import Answer
from wakeful.members.agents import add_agent
from wakeful.members.removal import remove_principal
from wakeful.notifications.channels import deliver
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Failed
from wakeful.runs.outages import report_absences
from wakeful.upkeep.ping import is_time_to_ping
from wakeful.wakeups.firing import batch
from wakeful.wakeups.firing.batch import fire_due
from wakeful.wakeups.firing.misses import report_misses
from wakeful.wakeups.models import Heartbeat, Wakeup
from wakeful.wakeups.operations.checks import add_check

ANSWERS = {
    # Each key is a day of January 2027 and an hour. The disk check gives that answer from then on.
    (13, 0): "NO_REPLY",
    (13, 12): "Disk is 91% full",
    (13, 13): "The disk has filled to 91%",
    (13, 14): "  ",
    (13, 15): "Disk is 97% full",
    (13, 18): "NO_REPLY",
    (14, 9): "Disk is 97% full",
    (14, 10): "NO_REPLY",
    (15, 3): Failed("No route to host."),
    (15, 7): "[SILENT]",
    (17, 2): "Disk is unmounted",  # Only in the maintenance window.
    (17, 5): "NO_REPLY",
}
SAME_FINDING = {"Disk is 91% full", "The disk has filled to 91%"}


def check_disk(run, now):
    """Act as a model that rewords a finding each time, unless told that the finding is open."""
    seen = ANSWERS[max(time for time in ANSWERS if time <= (now.day, now.hour))]
    is_open = {seen, told(run)["finding"]} <= SAME_FINDING or seen == told(run)["finding"]
    return "UNCHANGED" if is_open else seen


def first_lines(pushes):
    lines = (each["message"].partition("\n\n")[0] for each in pushes)
    return [re.sub(r"sch_\w+", "ID", line) for line in lines]


def test_a_week_on_call(clock, owner, ada, room, channel, pushed, alias):
    channel(conversation="room"), owner.patch("agents/ops", {"model": "default"})
    ada.schedule(room, "every hour quietly @ops check the disk", name="disk")
    standup = ada.schedule(
        room, "weekdays at 9:00 except US holidays, @lead report", name="standup"
    )
    ada.schedule(room, "Saturday at 2am @ops rotate", name="rotate", catch_up_seconds=600)
    notices = []
    for _ in range(7 * 24):
        clock.skip(hours=1)
        now = timezone.now()
        if (now.day, now.hour) in [(16, 1), (16, 2), (16, 3)]:
            continue  # No cluster runs.
        if (now.day, now.hour) == (19, 12):
            owner.steer(standup, "transfer", to="owner")
            remove_principal(ada.principal)
        if (now.day, now.hour) == (17, 1):
            ada.post("pause", {"conversation": room, "until": "2027-01-17T05:00"}, 200)
        fire()
        for run in sorted(start(), key=lambda each: each.agent.name):
            answer(run, "Fine" if run.agent.name == "lead" else check_disk(run, now))
        if (now.day, now.hour) == (13, 14):
            assert [each["finding"] for each in ada.get("schedules?name=disk")] == [ANSWERS[13, 12]]
        for each in (pushes := pushed()):
            subject = each["title"].split(" (")[0].removeprefix("Wakeful: ")
            (line,) = first_lines([each])
            notices.append(
                (f"{now:%a %H}", each["type"], subject, re.sub(r"^The .*?\) ", "", line))
            )
            assert re.search(
                r"/(executions/exe_|wakeups/sch_|timers|overview)\w*$", each["message"]
            ), pushes

    disk, report = "Schedule disk", ("info", "Schedule standup", "Fine")
    assert notices == [
        ("Wed 12", "warning", disk, "Disk is 91% full"),
        ("Wed 15", "warning", disk, "Disk is 97% full"),
        ("Wed 18", "success", disk, "It has nothing to report any more."),
        ("Thu 09", *report),
        ("Thu 09", "warning", disk, "Disk is 97% full"),
        ("Thu 10", "success", disk, "It has nothing to report any more."),
        (
            *("Fri 03", "failure", disk),
            "has failed. ops could not answer. No route to host. Further failures are in its "
            "history only, until it recovers.",
        ),
        ("Fri 07", "success", disk, "has recovered, after 4 failures."),
        ("Fri 09", *report),
        (
            *("Sat 04", "warning", "2 wake-ups missed 4 runs."),
            "2 wake-ups missed 4 runs.\n"
            "- The schedule disk (ID) missed 3 runs, from Sat 16 Jan 2027, 01:00 (UTC) on.\n"
            "- The schedule rotate (ID) has failed: it missed its run of "
            "Sat 16 Jan 2027, 02:00 (UTC).",
        ),
        # Monday is Martin Luther King Jr. Day.
        ("Tue 09", *report),
        ("Tue 12", "warning", "2 changes to wake-ups", "was handed to owner by owner."),
        ("Wed 09", *report),
    ]
    assert sum("Disk is" in text for text in owner.texts(room)) == 3


@pytest.fixture
def check(clock, ada, room, channel, pushed):
    """Return a function that runs a silent check with each answer, and returns the pushes."""
    channel(conversation="room")
    schedule = ada.schedule(room, "every minute quietly @ops check")

    def play(*answers):
        for each in answers:
            clock.tick(minutes=1), ask_gates(), answer_all(each)
        return first_lines(pushed())

    play.schedule = schedule
    return play


def test_no_different_finding_is_dropped(check):
    long = "x" * 5000
    assert check("A", "A", "a", "A") == ["A", "a", "A"]
    assert len(check(long + "1", long + "2", long + "2")) == 2


def test_finding_reaches_a_new_channel_and_one_that_gave_up(check, channel, receiver):
    assert check("A") == ["A"]
    channel(person="ada")
    assert check("A", "A") == ["A"]
    receiver.answers = [Answer(500)]
    check("B")
    Notification.objects.filter(sent_at=None).update(attempts=7)
    check("B")
    receiver.answers = [Answer()]
    assert check("B") == ["B", "B"]


@pytest.mark.django_db(transaction=True)
def test_finding_clears_when_its_check_no_longer_passes(ada, check, tmp_path):
    (flag := tmp_path / "full").touch()
    add_check({"name": "full", "command": f"test -e {flag}"}, on_host=True)
    ada.edit(check.schedule, check="full")
    assert check("A", "A") == ["A"]
    flag.unlink()
    assert check("A", "A") == ["It has nothing to report any more."]
    flag.touch()
    assert check("A") == ["A"]


def test_findings_of_two_agents_and_of_events_stand_apart(ada, room, check, pushed):
    ada.edit(check.schedule, mentions=["ops", "lead"])
    assert check("A", "A") == ["A", "A"]
    ada.schedule(room, on_event="ci", silent=True)
    for _ in range(2):
        ada.emit(room), answer_all("Red")
    assert first_lines(pushed()) == ["Red", "Red"]


def test_missed_run_is_one_notice(clock, ada, room, channel, pushed):
    channel(person="ada")
    schedule = ada.schedule(room, "daily at 11 @ops check")
    clock.tick(hours=3), clock.tick(minutes=1)
    ((push,), (notice,)) = pushed(), ada.notices(room)
    assert "missed its run of Wed 13 Jan 2027, 11:00 (UTC). It would have been 2 hours" in notice
    assert (push["type"], push["message"].startswith(notice)) == ("warning", True)
    assert push["message"].endswith(f"/wakeups/{schedule['id']}")


def test_downtime_is_one_summary_of_what_each_may_read(
    clock, owner, ada, ops, channel, pushed, monkeypatch
):
    channel(person="owner"), channel(person="ada")
    monkeypatch.setattr(batch, "BATCH_SIZE", 50)
    for n in range(6):
        person = ada if n == 0 else owner
        room = room_of(person, {"name": f"room{n}", "lead": "ops"})
        for _ in range(10):
            person.schedule(room, text=f"Check {n}", at="2027-01-13T11:00", catch_up_seconds=60)
    clock.skip(hours=3)
    fire_due(timezone.now()), report_misses(timezone.now())
    assert pushed() == []  # The poller has a further batch to go.
    fire()
    summaries = {each["to"]: each["message"] for each in pushed()}
    assert summaries["ada"].startswith("10 wake-ups missed 10 runs.")
    assert summaries["owner"].startswith("50 wake-ups missed 50 runs.")
    assert ("Check 0" in summaries["owner"], len(owner.notices(room))) == (False, 1)


@pytest.mark.parametrize("mode", ["skip", "hold"])
def test_quiet_hours_are_not_missed(clock, ada, room, channel, pushed, mode):
    channel(person="ada")
    ada.schedule(room, cron="0 * * * *", quiet_hours="10:30-14:30", quiet_mode=mode)
    clock.tick(hours=1), clock.tick(hours=3, minutes=30), clock.tick(minutes=30)
    assert pushed() == []


def test_channel_is_tested_and_shows_that_it_fails(
    clock, as_, owner, ada, room, channel, receiver, wakeful
):
    made = channel(conversation="room")
    assert (made["person"], made["conversation"]) == ("", room)
    ada.post(path := f"channels/{made['id']}/test", None, 403)
    assert owner.post(path, None, 200)["last_sent_at"]
    assert "This is a test" in receiver.calls[0].json["message"]
    receiver.answers = [Answer(500)]
    for _ in range(4):
        assert owner.post(path, None, 502)["error"] == "undelivered"
    assert owner.get("channels")[0]["failures"] == 4
    assert "Failing since" in as_(ada).get(f"/conversations/{room}/members").text
    assert "failing since" in wakeful("doctor", status=1)
    receiver.answers = [Answer()]
    wakeful("channel", "test", str(made["id"]))
    assert ["3 times" in each for each in ada.notices(room)] == [True, False]


def test_address_that_a_person_and_a_conversation_share_gets_one(
    clock, owner, ada, room, receiver, pushed
):
    for whose in ({"person": "ada"}, {"conversation": room}):
        owner.post("channels", {"url": receiver.url.replace("http", "json"), **whose})
    owner.post("channels", {"url": "json://x", "person": "ada", "conversation": room}, 400)
    ada.timer(room, after_seconds=60, notify_only=True)
    clock.tick(minutes=1)
    assert len(pushed()) == 1


@pytest.mark.parametrize(("limit", "title_limit"), [(2000, 250), (1024, 250), (400, 0)])
def test_long_text_is_cut_before_its_link(monkeypatch, receiver, limit, title_limit):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", limit)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.title_maxlen", title_limit)
    url = receiver.url.replace("http", "json")
    assert deliver(url, "Wakeful: disk", "x" * 4000, "http://here/run", "info")
    (body,) = (call.json["message"] for call in receiver.calls)
    assert (limit - 100 < len(body) <= limit, body.endswith("…\n\nhttp://here/run")) == (True, True)
    assert deliver(f"{url}?overflow=split", "Wakeful", "x" * 4000, "", "info")
    assert sum(call.json["message"].count("x") for call in receiver.calls[1:]) == 4000


def test_ping_is_due_only_while_firing_works(clock, ada, room):
    def is_due():
        return is_time_to_ping(timezone.now())

    assert not is_due()
    poller = Heartbeat.objects.create(name="poller", seen_at=timezone.now())
    assert [is_due(), is_due()] == [True, False]
    ada.timer(room, after_seconds=10)
    clock.skip(minutes=2)
    Heartbeat.objects.filter(pk=poller.pk).update(seen_at=timezone.now())
    assert not is_due()  # The poller is alive, but is not firing.
    fire()
    assert is_due()


class Mailbox:
    def __init__(self):
        self.mails = []

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def has(self, words):
        texts = [
            f"{each['Subject']} {each.get_body(['plain']).get_content()}" for each in self.mails
        ]
        return [text for text in texts if words in text]


@pytest.fixture
def mailbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (server := Controller(box := Mailbox(), "127.0.0.1", port)).start()
    box.url = f"mailto://127.0.0.1:{port}?from=wakeful@example.com&to=team@example.com"
    yield box
    server.stop()


def test_each_sort_reaches_a_mail_server_through_the_cluster(
    site, owner, ada, room, receiver, mailbox
):
    owner.patch("agents/ops", {"webhook_url": receiver.url})
    owner.post("channels", {"conversation": room, "url": mailbox.url})
    check = ada.schedule(room, "daily at 9 quietly @ops check the disk", name="disk")
    late = ada.schedule(room, "in 1 hour @ops rotate", catch_up_seconds=60)
    past = dict.fromkeys(["rule_at", "due_at", "look_at"], timezone.now() - timedelta(hours=1))
    Wakeup.objects.filter(pk=late["id"]).update(**past)
    site.set(PING_URL=f"{receiver.url}ping", PING_SECONDS=1)
    site.cluster()
    for response, words in [
        (Answer(body={"reply": "It is full"}), "It is full"),
        (Answer(body={"reply": "NO_REPLY"}), "nothing to report any more"),
        (Answer(400), "has failed"),
        (Answer(body={"reply": "NO_REPLY"}), "has recovered"),
    ]:
        receiver.answers = [response]
        ada.steer(check, "run")
        assert eventually(lambda w=words: [m for m in mailbox.has(w) if "Schedule disk" in m])
    remove_principal(ada.principal)
    eventually(lambda: mailbox.has("who has left") and mailbox.has("missed its run"))
    eventually(lambda: [call.path for call in receiver.calls].count("/ping") >= 2)
    assert len(mailbox.mails) == 6


def test_pulling_agent_that_is_away_is_one_alert_and_one_recovery(clock, owner, channel, pushed):
    bot = Client.of(add_agent({"name": "bot", "pull": True, "autonomy": True}))
    channel(conversation="bot"), owner.schedule("bot", "every hour quietly check")
    for _ in range(4):
        clock.tick(hours=1), report_absences(timezone.now())
    bot.post("executions/claim", {}, 200)
    report_absences(timezone.now()), report_absences(timezone.now())
    assert [each["type"] for each in pushed()] == ["failure", "success"]


@pytest.mark.parametrize(
    ("options", "missed"),
    [
        ({"quiet_hours": "10:30-14:00", "quiet_mode": "hold"}, 6),
        ({"quiet_hours": "10:30-14:00"}, 6),
    ],
)
def test_downtime_counts_only_times_that_would_have_run(
    clock, ada, room, channel, pushed, options, missed
):
    channel(person="ada"), ada.schedule(room, cron="0 * * * *", **options)
    clock.tick(hours=1), clock.tick(hours=9)
    assert f"missed {missed} runs" in pushed()[0]["message"]


def test_edit_during_downtime_hides_no_miss(clock, ada, room, channel, pushed):
    channel(person="ada")
    schedule = ada.schedule(room, cron="0 * * * *")
    clock.skip(hours=3, minutes=30)
    ada.patch(f"schedules/{schedule['id']}", {"text": "Look again"}), fire()
    assert "missed 3 runs" in pushed()[0]["message"]


def test_last_alert_is_not_green_while_a_finding_stands(clock, ada, room, channel, pushed):
    def play(**answers):
        clock.tick(minutes=1)
        for run in start():
            finish(run, answers.get(run.agent.name, ""))
        return [each["type"] for each in pushed()]

    channel(conversation="room")
    schedule = ada.schedule(room, "every minute quietly @ops @lead check")
    assert play(ops="Full", lead="Slow") == ["warning", "warning"]
    assert play(ops="Full") == ["info"]
    assert play(ops=Failed("Gone.")) == ["failure"]
    assert play(ops="Full") == ["warning"]
    ada.patch(f"schedules/{schedule['id']}", {"text": "@lead check"})
    assert play() == ["success"]


def test_check_that_loses_its_agent_or_its_conversation_is_an_alert(
    clock, owner, ada, room, channel, pushed
):
    channel(conversation="room")
    schedule = ada.schedule(room, "every hour quietly check", name="disk")
    for name in ("lead", "ops"):
        owner.delete(f"conversations/{room}/members/{name}")
    (alone,) = pushed()
    owner.delete(f"conversations/{room}")
    assert "wakes no agent any more, since ops has left" in alone["message"]
    assert first_lines(pushed()) == ["The conversation room has ended, and with it 1 wake-up."]
    last = owner.get(f"audit?subject={schedule['id'][4:]}")[0]
    assert (last["action"], last["actor"]) == ("cancelled", "owner")


def test_channel_is_one_url(owner):
    for url in ("me@example.org json://127.0.0.1:9", "json://127.0.0.1:9 json://127.0.0.1:8"):
        owner.post("channels", {"person": "owner", "url": url}, 400)
