"""Who sees what. One table answers for REST, tools and pages."""

import pytest

from tests.support.clients import finish, inside, path_of, room_of, start

pytestmark = pytest.mark.usefixtures("clock")

ALL = {"reminder", "timer", "schedule", "execution"}
GRANTS = ["task_collaboration", "scheduler"]

# What each may read of a conversation's things: while it is open, and once it is dissolved.
SEES = {
    "member": (ALL, set()),
    "former member": (set(), set()),
    "stranger": (set(), set()),
    "its agent": (ALL, {"reminder"}),
    "another agent in it": (set(), set()),
    "another agent, at work in it": ({"timer", "schedule"}, set()),
    "an agent elsewhere": (set(), set()),
    "operator": ({"reminder", "execution"}, {"reminder", "execution"}),
}
TOOLS = {"reminder": "list_reminders", "timer": "timer_list", "schedule": "list_schedules"}


@pytest.fixture
def world(owner, ada, person, agent):
    """Everyone in the table, and one thing of each kind that says "Secret"."""
    clients = {"member": ada, "former member": person("bob"), "stranger": person("eve")}
    for role, name in [
        ("its agent", "lead"),
        ("another agent in it", "ops"),
        ("an agent elsewhere", "spy"),
    ]:
        clients[role] = agent(name, builtin_tools=GRANTS)
    room = room_of(ada, {"name": "x", "members": ["bob", "ops"], "lead": "lead"})
    ada.say(room, "Secret")
    working = inside(attempt := start()[0])
    things = {
        "reminder": working.remind(message="Secret", delay_seconds=60),
        "timer": working.timer(room, text="Secret", after_seconds=60),
        "schedule": working.schedule(room, "daily at 9 Secret"),
        "execution": {"kind": "execution", "id": attempt.id},
    }
    finish(attempt)
    ada.delete(f"conversations/{room}/members/bob")
    ada.say(room, "@ops hello")
    return (
        clients | {"operator": owner, "another agent, at work in it": inside(*start())},
        room,
        things,
    )


def by_rest(client, thing):
    path = path_of(thing)
    parts = [""] if thing["kind"] == "execution" else ["", "/why", "/firings", "/changes"]
    statuses = {client.send("GET", path + part).status_code for part in parts}
    assert statuses in ({200}, {401}, {403}, {404})
    listed = client.send("GET", path.rpartition("/")[0] + ("?status=all" if parts[1:] else ""))
    return {statuses == {200}, thing["id"] in listed.text}


def by_tools(client, thing):
    if thing["kind"] == "execution" or client.send("GET", "me").status_code == 401:
        return set()
    answers = {client.tool("steer_wakeup", id=thing["id"], action="why")["success"]}
    # An agent's tools list only where it is working, and its lasting key works at home.
    if not client.principal.is_agent or thing["kind"] == "reminder" or client.key.startswith("exe"):
        answers.add(thing["id"] in str(client.tool(TOOLS[thing["kind"]], status="all")))
    return answers


def by_pages(browser, thing):
    is_run = thing["kind"] == "execution"
    page = browser.get(f"/{'executions' if is_run else 'wakeups'}/{thing['id']}")
    assert page.status_code == (200 if "Secret" in page.text else 404)
    listed = browser.get("/executions" if is_run else "/timers?status=all")
    return {page.status_code == 200, thing["id"] in listed.text}


@pytest.mark.parametrize("who", SEES)
def test_who_sees_what(as_, world, who):
    clients, room, things = world
    client = clients[who]
    for is_dissolved, seen in enumerate(SEES[who]):
        if is_dissolved:
            clients["member"].delete(f"conversations/{room}")
        for kind, thing in things.items():
            assert by_rest(client, thing) | by_tools(client, thing) == {kind in seen}, kind
            if not client.principal.is_agent:  # The console is for a person's own conversations.
                assert by_pages(as_(client), thing) == {kind in seen and who != "operator"}, kind


def test_member_reads_a_reminder_but_does_not_change_it(world):
    clients, room, things = world
    ada, path = clients["member"], path_of(things["reminder"])
    ada.post(f"{path}/cancel", status=403)
    clients["another agent in it"].get(path, 403)
    ada.delete(f"conversations/{room}")
    for thing in things.values():
        ada.get(path_of(thing), 404)
