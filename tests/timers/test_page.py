import pytest

from tests.support.clients import finish, start
from wakeful.accounts.addresses import sign_in_link

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def browser(client, ada):
    client.force_login(ada.principal)
    return client


def test_page_needs_signing_in(client, db):
    assert client.get("/timers").url == "/sign-in?next=/timers"


def test_link_lets_a_person_choose_a_password_once(client, ada):
    link, password = sign_in_link(ada.principal), "a long enough one"
    form = client.get(link).url
    assert (
        client.post(form, {"new_password1": password, "new_password2": password}).url == "/timers"
    )
    client.post("/sign-out")
    assert "expired" in client.get(link, follow=True).text
    assert client.post("/sign-in", {"username": " Ada", "password": password}).url == "/timers"


def test_create_watch_and_cancel(clock, browser, ada, room):
    form = {"conversation": room, "text": "<b>Tea</b>", "cron": "10 * * * *"}
    page = browser.post("/timers", form, follow=True).text
    assert "&lt;b&gt;Tea&lt;/b&gt;" in page
    assert "set by ada" in page
    assert "No cluster is running" in page

    clock.tick(minutes=10)
    finish(*start(), "Kettle is on")
    assert "Kettle is on" in browser.get("/timers").text

    [timer] = ada.get("timers")
    assert "Nothing is set" in browser.post(f"/timers/{timer['id']}/cancel", follow=True).text


def test_refusal_stands_by_its_field_and_keeps_what_was_typed(browser, room):
    answer = browser.post("/timers", {"conversation": room, "text": "Keep me", "cron": "* * * * *"})
    assert list(answer.context["form"].errors) == ["cron"]
    assert "Keep me" in answer.text


def test_others_timers_are_out_of_reach(browser, owner, room):
    timer = owner.timer("ops", text="Private", after_seconds=10)
    page = browser.post(f"/timers/{timer['id']}/cancel", follow=True).text
    assert "There is no timer" in page
    assert "Private" not in page
