import pytest
from django.db import connection

from tests.support.clients import answer_all, eventually, finish, inside, start
from tests.support.webhooks import Answer
from wakeful.conversations.models import Conversation
from wakeful.members.erasure import erase
from wakeful.members.membership import dissolve
from wakeful.members.removal import remove_principal
from wakeful.notifications.models import Notification
from wakeful.notifications.sending import send_due
from wakeful.runners.outcomes import Failed


@pytest.fixture
def reach(owner, receiver):
    def reach(name):
        url = f"{receiver.url.replace('http', 'json')}{name}"
        return owner.post("channels", {"person": name, "url": url})

    return reach


def heard(receiver):
    send_due()
    return [(call.path, call.json["message"].partition("\n")[0]) for call in receiver.calls]


def test_person_hears_the_result_of_what_they_asked_for(clock, ada, room, reach, receiver):
    reach("ada"), reach("owner")
    ada.say(room, "Remind me")
    inside(attempt := start()[0]).remind(delay_seconds=60)
    finish(attempt, "Will do")
    clock.tick(minutes=1)
    answer_all("Time!")
    assert heard(receiver) == [("/ada", "Time!")]


def test_alerts_and_approvals_without_a_person_reach_the_owner(clock, owner, lead, reach, receiver):
    reach("owner")
    owner.patch("agents/lead", {"permission_mode": "manual"})
    lead.timer("lead", after_seconds=600)
    lead.remind(delay_seconds=60)
    clock.tick(minutes=1)
    answer_all(Failed("Boom."))
    (_, approval), (_, failure) = heard(receiver)
    assert ("awaits approval" in approval, "Boom." in failure) == (True, True)


def test_broken_channel_is_tried_again_later(clock, ada, room, reach, receiver):
    reach("ada")
    receiver.answers = [Answer(500), Answer()]
    ada.timer(room, after_seconds=60, notify_only=True)
    clock.tick(minutes=1)
    assert (send_due(), send_due()) == (0, 0)
    clock.skip(minutes=1)
    assert (send_due(), send_due(), len(receiver.calls)) == (1, 0, 2)


def test_address_is_checked_and_never_shown(owner, reach, wakeful):
    assert "127.0.0.1" not in str(reach("owner"))
    owner.post("channels", {"person": "owner", "url": "nope://x"}, 400)
    wakeful("user", "update", "owner", "--notify", "")
    assert owner.get("channels") == []


def test_notification_arrives_through_the_real_cluster(site, owner, agent, reach, receiver):
    reach("owner")
    agent("bot", command="echo Awake")
    site.cluster()
    owner.schedule("bot", "in 1 second go")
    assert eventually(lambda: receiver.calls)[0].json["message"].startswith("Awake")


def test_person_who_has_left_hears_no_more(clock, owner, ada, room, reach, receiver):
    reach("ada")
    ada.say(room, "Remind me")
    inside(attempt := start()[0]).remind(delay_seconds=60)
    finish(attempt, "Will do")
    owner.delete(f"conversations/{room}/members/ada")
    clock.tick(minutes=1)
    assert len(answer_all("Secret")) == 1
    assert heard(receiver) == []


def test_what_is_set_at_home_does_not_reach_a_person_elsewhere(
    clock, ada, lead, room, reach, receiver
):
    reach("ada")
    ada.say(room, "Hello")
    (attempt,) = start()
    lead.remind(delay_seconds=60)
    finish(attempt, "Hi")
    clock.tick(minutes=1)
    assert len(answer_all("Secret")) == 1
    assert heard(receiver) == []


@pytest.mark.parametrize("how", ["is removed", "leaves", "dissolves"])
def test_nothing_is_sent_again_to_a_former_member(clock, owner, ada, room, reach, receiver, how):
    reach("ada")
    receiver.answers = [Answer(500), Answer()]
    ada.timer(room, after_seconds=60, notify_only=True)
    clock.tick(minutes=1)
    send_due()
    if how == "is removed":
        remove_principal(ada.principal)
    else:
        owner.delete(f"conversations/{room}{'/members/ada' if how == 'leaves' else ''}")
    clock.skip(hours=1)
    assert (send_due(), len(receiver.calls)) == (0, 1)


def test_erasure_finds_alerts_by_an_index(db):
    if connection.vendor == "postgresql":  # It would rather scan a table as small as this.
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    plan = Notification.objects.filter(conversation_id="con_1").order_by().explain()
    assert "notification_to_erase" in plan


def test_erasing_a_conversation_erases_its_alerts(clock, owner, ada, room, reach, receiver):
    reach("ada")
    ada.timer(room, after_seconds=60, notify_only=True)
    clock.tick(minutes=1)
    assert len(heard(receiver)) == Notification.objects.count() == 1
    conversation = Conversation.objects.find(room)
    dissolve(conversation)
    erase(Conversation.objects.get(pk=conversation.pk))
    assert not Notification.objects.exists()
