"""One of each sort of caller, and one of each thing that they might act on."""

from django.apps import apps

from tests.support.clients import Client, finish, inside, start
from tests.support.products import Product
from wakeful.accounts.keys import create_key
from wakeful.accounts.principals import add_person
from wakeful.conversations.models import Execution, Message, Worktree
from wakeful.members.agents import add_agent
from wakeful.runners.outcomes import Asked, Failed
from wakeful.runners.questions import Question

GROUPS = ["task_collaboration", "scheduler"]
TABLES = [
    *("accounts.Principal", "accounts.Key", "accounts.Team", "wakeups.Wakeup", "wakeups.Precheck"),
    *("conversations.Conversation", "conversations.Member", "conversations.Execution"),
    *("events.Event", "events.Source", "events.Source_conversations", "notifications.Channel"),
    *("accounts.Agent", "accounts.Team_members", "conversations.GeneralPause"),
    "conversations.ExecutionStep",
]


def everything():
    """All that an operation could change. A command and its answer are only talk about it."""
    rows = [list(apps.get_model(name).objects.order_by("pk").values()) for name in TABLES]
    for row in rows[0]:
        del row["last_login"]
    return rows, Message.objects.exclude(origin__in=["command", "notice"]).count()


class World:
    """`creator` made the room. `lead` answers in it, twice at once: once with a single tool."""

    def __init__(self, owner, clock, url):
        people = {name: self._person(name) for name in ("creator", "member", "stranger", "spare")}
        people["reader"] = self._person("reader", read_only=True)
        lead, bot = self._agent("lead", webhook_url=url), self._agent("bot", pull=True)
        self._agent("ops", webhook_url=url), self._agent("idle", webhook_url=url)
        creator, member = people["creator"], people["member"]
        room = creator.post("conversations", {"name": "room", "members": "owner,member,reader"})[
            "id"
        ]
        owner.post(f"conversations/{room}/members", {"name": "ops"})
        owner.patch(f"conversations/{room}", {"lead": "lead"})

        member.say(room, "Secret")
        finish(failed := start()[0], Failed("Secret"))
        asking = {"asks": Question("Secret"), "calls": Question("Secret", tool="Bash", input={})}
        for name, question in dict(asking).items():
            member.say(room, "Secret")
            finish(attempt := start()[0], Asked(question))
            asking |= {name: attempt.id, f"{name}_what": question.id}
        root = member.say(room, "Secret")["id"]
        run = inside(running := start()[0])
        member.timer(room, after_seconds=60, thread=root, allowed_tools=["list_reminders"])
        clock.tick(minutes=1)
        narrowed = inside(start()[0])
        backend = Product(bot.key, bot.principal)
        user = backend.user("u1")
        user.remind(delay_seconds=60), clock.tick(minutes=1)
        (claimed,) = backend.claim()
        user.say(backend.user("u1").conversation, "Secret")
        backend.set("u2"), clock.tick(minutes=1)

        self.callers = {
            "operator": owner,
            **{name: people[name] for name in ("creator", "member", "reader", "stranger")},
            "viewer": Client(create_key(owner.principal, read_only=True), owner.principal),
            "agent": lead,
            "run": run,
            "narrowed": narrowed,
            "backend": backend,
            "user": user,
        }
        self.ids = {
            **asking,
            "room": room,
            "failed": failed.id,
            "running": running.id,
            "claimed": claimed["id"],
            "u1": user.conversation,
            "event": member.emit(room, data="Secret")["id"],
            "channel": owner.post("channels", {"person": "owner", "url": f"json://{url[7:]}"})[
                "id"
            ],
            "key": member.post("keys")["id"],
        }
        Execution.objects.filter(pk=running.id).update(look_at=running.deadline)
        owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
        owner.post("sources", {"name": "hub", "kind": "plain", "join": [room]})
        owner.post("checks", {"name": "up", "url": url})
        unreadable = {"path": "/", "git_dir": "/no/such/one", "is_made": True}
        Worktree.objects.create(conversation_id=room, created_at=running.created_at, **unreadable)
        self._set_wakeups(owner, run, room)

    def _set_wakeups(self, owner, run, room):
        """Of each kind: one that is pending, one that is paused, and one that awaits approval."""
        makers = {
            "reminder": lambda: run.remind(message="Secret", delay_seconds=3600),
            "timer": lambda: run.timer(room, text="Secret", cron="0 9 * * *"),
            "schedule": lambda: run.schedule(room, "daily at 9 Secret"),
        }
        for kind, make in makers.items():
            self.ids[kind] = make()["id"]
            self.ids[f"paused_{kind}"] = owner.steer(make(), "pause")["id"]
        owner.patch("agents/lead", {"permission_mode": "manual"})
        self.ids |= {f"asked_{kind}": makers[kind]()["id"] for kind in ("timer", "schedule")}
        owner.patch("agents/lead", {"permission_mode": ""})

    def _person(self, name, **fields):
        return Client.of(add_person({"name": name, **fields}))

    def _agent(self, name, **fields):
        data = {"name": name, "autonomy": True, "builtin_tools": GROUPS, **fields}
        return Client.of(add_agent(data))
