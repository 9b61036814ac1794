"""Every operation, with who may do it and each way in to it.

`reader` is a read-only person in the room, and `viewer` is the operator's read-only key. `agent` is
the lead's lasting key, `run` its token, and `narrowed` a token that has only `list_reminders`.
"""

from typing import NamedTuple


class Rest(NamedTuple):
    method: str
    path: str
    body: object = None


class Tool(NamedTuple):
    name: str
    arguments: dict


class Chat(NamedTuple):
    text: str


class Page(NamedTuple):
    path: str
    form: dict | None = None
    """None for a GET."""


class Operation(NamedTuple):
    allowed: set[str]
    ways: tuple
    shows: str | None
    """What a read must show. None for a change."""
    while_paused: bool = False


OPERATOR = {"operator"}
IN_CHARGE = {"operator", "creator"}
MEMBERS = {"operator", "creator", "member"}
PEOPLE = MEMBERS | {"stranger"}
OVERSEERS = {"operator", "viewer"}
ONLOOKERS = MEMBERS | {"reader", "viewer"}
LEAD = {"agent", "run"}
IN_THE_ROOM = ONLOOKERS | LEAD | {"narrowed"}
EVERYONE = IN_THE_ROOM | {"stranger", "backend", "user"}

WHEN = {"conversation": "{room}", "text": "New", "cron": "0 8 * * *"}
REMINDER = {"message": "New", "delay_seconds": 60}
TOOLS_OF = {
    "reminder": ("set_reminder", "edit_reminder", "list_reminders", "cancel_reminder"),
    "timer": ("timer_create", "timer_edit", "timer_list", "timer_cancel"),
    "schedule": ("schedule", "edit_schedule", "list_schedules", "cancel_schedule"),
}
VERBS = {
    "pause": ({}, ""),
    "resume": ({}, ""),
    "run": ({}, ""),
    "snooze": ({}, ""),
    "postpone": ({"seconds": 60}, "1m"),
    "skip": ({}, ""),
    "done": ({}, ""),
}

OPERATIONS = {}


def change(name, allowed, *ways, **state):
    OPERATIONS[name] = Operation(allowed, ways, None, **state)


def read(name, allowed, shows, *ways, **state):
    OPERATIONS[name] = Operation(allowed, ways, shows, **state)


def operations_on(kind, base, changers, readers):
    _, edit_tool, list_tool, cancel_tool = TOOLS_OF[kind]
    id, field = f"{{{kind}}}", "message" if kind == "reminder" else "text"
    whose = {"agent_name": "lead"} if kind == "reminder" else {}
    is_schedule, one = kind == "schedule", {f"{kind}_id": id, **whose}
    for verb, (fields, words) in VERBS.items():
        which = f"{{paused_{kind}}}" if verb == "resume" else id
        change(
            f"{verb} {base}",
            changers,
            Rest("POST", f"{base}/{which}/{verb}", fields),
            Tool("steer_wakeup", {"wakeup_id": which, "action": verb, **fields}),
            Chat(f"!{verb} {which} {words}"),
            Page(f"/wakeups/{which}/{verb}" + "/when" * bool(words), {"when": words}),
        )
    change(
        f"cancel {base}",
        changers,
        Rest("POST", f"{base}/{id}/cancel"),
        Tool(cancel_tool, one),
        Chat(f"!cancel {id}"),
        Page(f"/wakeups/{id}/cancel", {}),
        *[Chat(f"!cancel_schedule {id}")] * is_schedule,
    )
    change(
        f"edit {base}",
        changers,
        Rest("PATCH", f"{base}/{id}", {field: "New"}),
        Tool(edit_tool, one | {field: "New"}),
        Chat(f"!edit {id} retries 2"),
        Page(f"/{kind}s/{id}/edit", {field: "New", "timezone": "UTC", "initial-timezone": "UTC"}),
        *[Chat(f"!edit_schedule {id} at 10am")] * is_schedule,
    )
    change(
        f"hand over {base}",
        changers & PEOPLE,
        Rest("POST", f"{base}/{id}/transfer", {"to": "ops"}),
        Chat(f"!transfer {id} ops"),
        Page(f"/wakeups/{id}/transfer", {"to": "ops"}),
    )
    for verb in ("approve", "deny") * (kind != "reminder"):
        which = f"{{asked_{kind}}}"
        ways = Rest("POST", f"{base}/{which}/{verb}"), Page(f"/wakeups/{which}/{verb}", {})
        change(f"{verb} {base}", MEMBERS, *ways, Chat(f"!{verb} {which}"))
    read(f"list {base}", readers, id, Rest("GET", base), Rest("GET", "wakeups"))
    read(f"show {base}", readers, id, Rest("GET", f"{base}/{id}"), Page(f"/wakeups/{id}"))
    history = (Rest("GET", f"{base}/{id}/{part}") for part in ("firings", "changes", "why"))
    read(f"look into {base}", readers, "", *history)
    # An agent's lasting key lists by tool only what is in its home.
    where, listers = (
        whose or {"conversation": "{room}"},
        readers - ({"agent"} if not whose else set()),
    )
    read(f"{list_tool} {base}", listers, id, Tool(list_tool, where))


operations_on("timer", "timers", MEMBERS | LEAD, ONLOOKERS | LEAD)
operations_on("schedule", "schedules", MEMBERS | LEAD, ONLOOKERS | LEAD)
operations_on("reminder", "agents/lead/reminders", OPERATOR | LEAD, IN_THE_ROOM)
operations_on("reminder", "reminders", OPERATOR | LEAD, IN_THE_ROOM)

change(
    "set a reminder for the lead",
    OPERATOR | LEAD,
    Rest("POST", "agents/lead/reminders", REMINDER),
    Tool("set_reminder", REMINDER | {"agent_name": "lead"}),
)
change(
    "set one's own reminder",
    LEAD | {"backend", "user"},
    Rest("POST", "reminders", REMINDER),
    Rest("POST", "reminders/batch", [REMINDER]),
)
change(
    "set a reminder for another user",
    {"agent", "backend"},
    Rest("POST", "reminders", REMINDER | {"conversation_key": "u2"}),
    Rest("POST", "reminders/batch", [REMINDER | {"conversation_key": "u2"}]),
)
change(
    "set schedules for users",
    {"agent", "backend"},
    Rest("POST", "schedules/batch", [{"request": "daily at 9 tea", "conversation_key": "u2"}]),
)
change(
    "set users' budget",
    OPERATOR | {"backend"},
    Rest("PATCH", "agents/bot", {"user_daily_budget_usd": 1}),
)
change(
    "set a timer",
    MEMBERS | {"run"},
    Rest("POST", "timers", WHEN),
    Tool("timer_create", WHEN),
    Page("/timers/new", WHEN),
)
change(
    "set a schedule",
    MEMBERS | {"run"},
    Rest("POST", "schedules", WHEN),
    Rest("POST", "wakeups/apply", {"schedule": [WHEN | {"name": "new"}]}),
    Tool("schedule", WHEN),
    *map(Chat, ["!schedule daily at 8 look", "!on ci look", "!after {schedule} look"]),
    Page("/schedules/new", {"conversation": "{room}", "request": "daily at 8 look"}),
)
change(
    "send an event",
    MEMBERS | {"run"},
    Rest("POST", "events", {"conversation": "{room}", "name": "ci"}),
    Tool("emit_event", {"conversation": "{room}", "name": "ci"}),
    Chat("!emit ci"),
)
change(
    "say something",
    MEMBERS | LEAD | {"narrowed"},
    Rest("POST", "conversations/{room}/messages", {"text": "Hello"}),
    Page("/conversations/{room}/say", {"text": "Hello"}),
)
change(
    "set one's zone",
    PEOPLE | LEAD | {"backend", "user"},
    Rest("PATCH", "me", {"timezone": "Asia/Tokyo"}),
    Page("/account/zone?name=Asia/Tokyo", {}),
    Page("/account", {"zone": "", "timezone": "Asia/Tokyo"}),
)
change("set one's zone in the room", MEMBERS, Chat("!timezone Asia/Tokyo"))
change("turn notices on in a room that is not private", set(), Chat("!notices on"))
change("stop the discussion", MEMBERS, Chat("/stop"))

change(
    "cancel a run",
    MEMBERS,
    Rest("POST", "executions/{running}/cancel"),
    Chat("!cancel_run {running}"),
    Page("/executions/{running}/cancel", {}),
)
change(
    "retry a run",
    MEMBERS | {"agent"},
    Rest("POST", "executions/{failed}/retry"),
    Chat("!retry {failed}"),
    Page("/executions/{failed}/retry", {}),
)
change(
    "retry in bulk",
    OPERATOR | {"agent"},
    Rest("POST", "executions/retry", {"agent": "lead"}),
    Page("/agents/lead/retry", {}),
)
for verb, form in (("pause", {"pause": "", "until": ""}), ("resume", {"overdue": "run"})):
    change(
        f"{verb} everything in the room",
        MEMBERS,
        Rest("POST", verb, {"conversation": "{room}"}),
        Chat(f"!{verb}_all"),
        Page("/conversations/{room}/pause", form),
        while_paused=True,
    )
    ways = Rest("POST", verb), Page("/pause", form)
    change(f"{verb} the workspace", OPERATOR, *ways, while_paused=True)
read("see the room's pause", IN_THE_ROOM, "{room}", Rest("GET", "pause"), while_paused=True)
change("complete a run", LEAD, Rest("POST", "executions/{running}/complete", {"reply": "Done"}))
change("report a step", {"run"}, Rest("POST", "executions/{running}/steps", {"title": "New"}))
change("ask a person", {"run"}, Tool("ask_person", {"question": "New"}))
change(
    "answer a question",
    MEMBERS,
    Rest("POST", "executions/{asks}/answer", {"question": "{asks_what}", "text": "New"}),
    Chat("!answer {asks} New"),
    Page("/executions/{asks}/answer/{asks_what}", {"text": "New"}),
)
for choice, words, deciders in (
    ("once", "!approve {calls}", OPERATOR),
    ("always", "!approve {calls} {calls_what} always", OPERATOR),
    ("no", "!deny {calls}", MEMBERS),
):
    change(
        f"say {choice} to a call",
        deciders,
        Rest("POST", "executions/{calls}/answer", {"question": "{calls_what}", "allow": choice}),
        Chat(words),
        Page("/executions/{calls}/answer/{calls_what}?choice=" + choice, {}),
    )
read(
    "read a run's steps",
    IN_THE_ROOM,
    "Secret",
    Rest("GET", "executions/{asks}/steps"),
    Page("/executions/{asks}/steps/0"),
)
change("renew a lease", {"run"}, Rest("POST", "executions/{running}/renew"))
change("claim runs", {"backend"}, Rest("POST", "executions/claim"))
change("make a user's token", {"backend"}, Rest("POST", "agents/bot/tokens", {"key": "u3"}))
read(
    "export a user",
    OVERSEERS | {"backend"},
    "u1",
    Rest("GET", "agents/bot/conversations/u1/export"),
)
change(
    "erase a user",
    OPERATOR | {"backend"},
    Rest("DELETE", "agents/bot/conversations/u1"),
    Page("/users/{u1}/erase", {}),
)

ROOM, ITS_PAGE = "conversations/{room}", "/conversations/{room}/members"
NEW = {"name": "new"}
change(
    "start a conversation", PEOPLE, Rest("POST", "conversations", NEW), Page("/conversations", NEW)
)
change(
    "change a conversation",
    MEMBERS,
    Rest("PATCH", ROOM, {"lead": "ops"}),
    Chat("!lead ops"),
    Page(ITS_PAGE, {"save": "", "name": "room", "lead": "ops"}),
)
for name, bringers in (("spare", MEMBERS), ("idle", OPERATOR)):
    ways = (
        Rest("POST", f"{ROOM}/members", {"name": name}),
        Page(ITS_PAGE, {"add": "", "name": name}),
    )
    change(f"add {name}", bringers, *ways)
change(
    "remove a member",
    IN_CHARGE,
    Rest("DELETE", f"{ROOM}/members/ops"),
    Page(f"{ITS_PAGE}/ops/remove", {}),
)
change("delete a conversation", IN_CHARGE, Rest("DELETE", ROOM), Page(f"/{ROOM}/delete", {}))
change("name a folder, away from the host", set(), Rest("POST", "folder", {"directory": "/"}))

change("make a key", PEOPLE, Rest("POST", "keys"), Page("/account", {"key": ""}))
change("revoke one's key", {"member"}, Rest("DELETE", "keys/{key}"))
change("revoke a key on a page", OPERATOR | {"member"}, Page("/keys/{key}/revoke", {}))
CHANNEL = {"url": "json://127.0.0.1:9/"}
change(
    "manage the workspace",
    OPERATOR,
    Rest("POST", "agents", NEW),
    Rest("PATCH", "agents/ops", {"autonomy": False}),
    Rest("DELETE", "agents/idle"),
    Rest("POST", "teams", NEW | {"coordinator": "lead", "members": ["ops"]}),
    Rest("PATCH", "teams/crew", {"members": ["idle"]}),
    Rest("DELETE", "teams/crew"),
    Rest("POST", "sources", NEW | {"kind": "plain"}),
    Rest("PATCH", "sources/hub", {"leave": ["{room}"]}),
    Rest("DELETE", "sources/hub"),
    Rest("POST", "checks", NEW | {"url": "http://127.0.0.1:9/"}),
    Rest("DELETE", "checks/up"),
    Rest("POST", "channels", CHANNEL | {"person": "member"}),
    Rest("POST", "channels/{channel}/test"),
    Rest("DELETE", "channels/{channel}"),
    *(
        Page(path, NEW)
        for path in ("/agents", "/start", "/start/ops", "/channels/{channel}/remove")
    ),
    *(Page(f"/agents/ops/{verb}", {}) for verb in ("off", "test")),
    Page("/agents/ops", {"key": ""}),
    Page(ITS_PAGE, CHANNEL | {"channel": ""}),
    Page("/admin/accounts/person/add/", NEW),
)
OVERSEEN = "agents", "agents/lead", "teams", "teams/crew", "sources", "checks", "channels", "audit"
read(
    "oversee the workspace",
    OVERSEERS,
    "",
    *(Rest("GET", path) for path in (*OVERSEEN, "../metrics")),
    *map(Page, ["/users", "/admin/accounts/person/"]),
)

read(
    "read the room",
    IN_THE_ROOM,
    "{room}",
    *(Rest("GET", path) for path in ("conversations", ROOM, f"{ROOM}/messages", "executions")),
    *(Rest("GET", path) for path in ("events", "events/{event}", "executions/{failed}")),
    Rest("GET", "worktrees"),
    *map(Page, ["/conversations", f"/{ROOM}", ITS_PAGE, f"/{ROOM}/timers", "/timers"]),
    Page("/executions/{failed}"),
)
read(
    "see the lead's runs",
    IN_THE_ROOM,
    "lead",
    Rest("GET", "report"),
    *map(Page, ["/executions", "/agents", "/agents/lead", "/names/agents/q"]),
)
read("see what comes", ONLOOKERS, "Secret", Page("/overview"), Page("/week"))
read("see the events", ONLOOKERS, "member", Page("/events"), Page("/events/{event}"))
read("see the threads", ONLOOKERS, "Threads", Page(f"/{ROOM}/threads"))
read("count one's inbox", ONLOOKERS | {"stranger"}, "", Rest("GET", "inbox"))
change("dismiss", MEMBERS, Rest("POST", "inbox"), Page("/inbox/failures/9999999999999", {}))
read("export", ONLOOKERS | LEAD, "{schedule}", Rest("GET", "wakeups/export"))
read(
    "ask in the room",
    MEMBERS,
    "{schedule}",
    Chat("!why {schedule}"),
    Chat("!list_schedules"),
    Chat("!timers"),
)
read("ask for help", MEMBERS, "Lists the commands", Chat("!help"))
read(
    "ask why by tool",
    MEMBERS | LEAD,
    "{timer}",
    Tool("steer_wakeup", {"wakeup_id": "{timer}", "action": "why"}),
)
read("list one's keys", ONLOOKERS | {"stranger"}, "", Rest("GET", "keys"))
read(
    "preview what one would set",
    MEMBERS,
    "08:00",
    Page("/schedules/preview", {"conversation": "{room}", "request": "daily at 8 look"}),
    Page("/wakeups/{schedule}/preview", {"text": "New", "timezone": "UTC", "request": "at 8am"}),
)
read(
    "see what is no secret",
    EVERYONE,
    "",
    Rest("GET", "me"),
    Rest("POST", "preview", {"cron": "0 9 * * *"}),
    *map(Page, ["/", "/status", "/account"]),
)

WITHOUT_A_CALLER = {
    *("api/schema", "docs", "health", "hooks/<str:token>", "favicon.ico"),
    *("sign-in", "sign-out", "welcome/<uidb64>/<token>"),
}
