"""An approval is of what was seen, by every way of approving."""

import html
import re

import pytest

from tests.support.clients import path_of

pytestmark = pytest.mark.usefixtures("clock", "manual")


def by_rest(owner, asked, page):
    seen = {"seen": owner.again(asked)["approval_stamp"].upper()}
    return lambda: owner.send("POST", f"{path_of(asked)}/approve", seen)


def by_chat(owner, asked, page):
    command = re.findall("!approve [^`]+", " ".join(owner.notices(asked["conversation"])))[-1]
    return lambda: owner.say(asked["conversation"], f"{command} Looks fine")


def by_console(owner, asked, page):
    url = re.search(r'"([^"]+/approve\?[^"]+)"', page.get(f"/wakeups/{asked['id']}").text)[1]
    return lambda: page.post(html.unescape(url))


def by_admin(owner, asked, page):
    url = "/admin/schedules/schedule/"
    shown = dict(re.findall(r'name="(seen-\w+)" value="(\w+)"', page.get(url).text))
    return lambda: page.post(url, {"action": "approve", "_selected_action": asked["id"], **shown})


@pytest.mark.parametrize("is_an_edit", [False, True])
@pytest.mark.parametrize(
    ("look", "rewrite"),
    [
        (by_rest, {"text": "@ops pay them"}),
        (by_chat, {"cron": "0 3 * * *"}),
        (by_console, {"retries": 9}),
        (by_admin, {"text": "@ops pay them"}),
    ],
)
def test_request_that_was_rewritten_is_not_approved(
    owner, working, room, as_, look, is_an_edit, rewrite
):
    asked = working.schedule(room, text="@ops look", cron="0 9 * * *", daily_budget_usd=1)
    if is_an_edit:
        owner.steer(asked, "approve"), working.edit(asked, text="@ops look again")
    approve = look(owner, asked, as_(owner))
    working.edit(asked, **rewrite)
    approve()
    assert owner.again(asked)["status"] == "awaiting_approval"
    look(owner, asked, as_(owner))()
    assert owner.again(asked)["status"] == "pending"


@pytest.mark.parametrize("kind", ["timer", "schedule"])
def test_stamp_in_the_answer_to_a_create_is_that_of_the_stored_request(owner, working, room, kind):
    asked = getattr(working, kind)(room, at="2027-02-01T09:00:00.5+01:00", data={"b": 1.0, "a": 2})
    owner.post(f"{path_of(asked)}/approve", {"seen": "0" * 12}, 409)
    approved = owner.steer(asked, "approve", seen=asked["approval_stamp"])
    assert (approved["status"], approved["approval_stamp"]) == ("pending", None)
