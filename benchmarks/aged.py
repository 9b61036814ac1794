"""What things cost in a home with a year of use, in turn with a new home.

Each home is this module, run as a process that times whatever its standard input names.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from django.db import connection, transaction
from django.db.models import Model
from django.test import Client
from django.utils import timezone

from benchmarks.contenders.wakeful import furnish
from benchmarks.database import sql
from benchmarks.loads import owner
from benchmarks.processes import PYTHON, running, say_ready, wait_for_ready
from benchmarks.races import Figures
from benchmarks.serving import new_database
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation, Execution, ExecutionStep, Message
from wakeful.db import bulk
from wakeful.db.connections import FOR_A_CLUSTER, FOR_ALL, tune_lasting_connections
from wakeful.db.drafts import redraft
from wakeful.db.ids import first_id_at
from wakeful.members.agents import add_agent
from wakeful.members.chat import send_message
from wakeful.runners.outcomes import Asked, Reply
from wakeful.runners.questions import Question
from wakeful.runs.calls import prepare
from wakeful.runs.claim import claim
from wakeful.runs.settle import settle
from wakeful.upkeep.backup import back_up
from wakeful.upkeep.folder import DATABASE
from wakeful.upkeep.retention import prune
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.verbs import VERBS

YEAR, USERS, TURNS = timedelta(days=365), 100_000, 9
PAGES = "/overview", "/timers", "/week", "/executions", "/conversations", "/agents", "/metrics"
RUNS = "a check's run", "a chat's run", "a run elsewhere"
JOBS = *RUNS, "a create", *PAGES, "its page", "its room", "retention"


def aged() -> Figures:
    """A year of a minutely check, an hourly job, chat, steps and questions, and 100,000 users."""
    figures = {}
    for database in ("SQLite", "PostgreSQL"):
        with ExitStack() as stack:
            homes = [stack.enter_context(_home(age, database)) for age in ("new", "old")]
            for home in homes:
                wait_for_ready(home)
            seconds = defaultdict(list)
            for job in JOBS * TURNS + ("backup, a MB",) * (database == "SQLite"):
                for home in homes:
                    print(job, file=home.stdin, flush=True)
                    seconds[job, home].append(float(home.stdout.readline()))
        for job in dict.fromkeys(job for job, _ in seconds):
            new, old = (1000 * median(seconds[job, home]) for home in homes)
            figures |= {f"{database}, {job}: ms new": new, f"{database}, {job}: ms old": old}
    return figures


def _home(age: str, database: str):
    home = mkdtemp(dir=os.environ["BENCH_HOME"])
    url = new_database(database) or f"sqlite:///{home}/{DATABASE}"
    variables = {"WAKEFUL_HOME": home, "WAKEFUL_DATABASE_URL": url, "WAKEFUL_RETENTION_DAYS": "364"}
    return running(*PYTHON, __name__, age, **variables)


class Home:
    """One conversation has the check, the job and the chat, so that each lengthens the others'."""

    def __init__(self) -> None:
        rooms = furnish("http://127.0.0.1:9/")[:2]
        self.room, self.other = (Conversation.objects.get(pk=id) for id in rooms)
        Agent.objects.update(autonomy=True)
        self.api = _client_of(create_key(owner().principal))
        self.api.force_login(owner().principal, "django.contrib.auth.backends.ModelBackend")
        bot = add_agent({"name": "bot", "webhook_url": "http://127.0.0.1:9/", "autonomy": True})
        self.backend, self.numbers = _client_of(create_key(bot)), count()
        self.check = self._schedule(text="Look", cron="* * * * *", silent=True, name="check")
        self.job = self._schedule(text="Report", cron="0 * * * *")

    def use_for_a_year(self) -> None:
        VERBS["run"](owner(), self.check)
        _repeat(_answer(Reply("")), every=timedelta(minutes=1))
        VERBS["run"](owner(), self.job)
        _repeat(_answer(Reply("All is well.")), every=timedelta(hours=1), steps=20)
        for _ in range(100):
            send_message(owner(), self.room, {"text": "Deploy it"})
            asking = _answer(Asked(Question("Which branch?")))
        send_message(owner(), self.room, {"text": "How is it going?"})
        chat = redraft(_answer(Reply("Well.")), {"questions": asking.questions})
        _repeat(chat, every=timedelta(minutes=15), steps=5)
        for start in range(0, USERS, 1000):
            item = {"message": "Stretch", "delay_seconds": 20 * 86_400}
            batch = [item | {"conversation_key": n} for n in range(start, start + 1000)]
            _ok(self.backend.post("/api/reminders/batch", batch, "application/json"))
        while prune():
            pass

    def seconds_for(self, job: str) -> float:
        if job == "backup, a MB":
            target = Path(mkdtemp(dir=os.environ["BENCH_HOME"]), "home.tar.gz")
            size = Path(connection.settings_dict["NAME"]).stat().st_size
            return _seconds(lambda: back_up(target)) / (size / 1e6)
        if connection.vendor == "postgresql":
            for name in FOR_A_CLUSTER.keys() - FOR_ALL.keys():
                sql(f"SET {name} = {FOR_A_CLUSTER[name] if job in RUNS else 'DEFAULT'}")
        path = {
            "its page": f"/wakeups/{self.check.id}",
            "its room": f"/conversations/{self.room.id}",
        }
        work = {
            "a check's run": lambda: (VERBS["run"](owner(), self.check), _answer(Reply(""))),
            "a chat's run": lambda: (
                send_message(owner(), self.room, {"text": "And now?"}),
                _answer(Reply("Fine.")),
            ),
            "a run elsewhere": lambda: (
                send_message(owner(), self.other, {"text": "Hello"}),
                _answer(Reply("Hello.")),
            ),
            "a create": self._create,
            "retention": prune,
        }
        return _seconds(work.get(job) or (lambda: _ok(self.api.get(path.get(job, job)))))

    def _create(self) -> None:
        timer = {"conversation": self.room.id, "text": f"No. {next(self.numbers)}"}
        _ok(self.api.post("/api/timers", timer | {"after_seconds": 3600}, "application/json"))

    def _schedule(self, **fields: object) -> Wakeup:
        fields["conversation"] = self.room.id
        created = _ok(self.api.post("/api/schedules", fields, "application/json"))
        return Wakeup.objects.get(pk=created.json()["id"])


def _answer(outcome: Reply | Asked) -> Execution:
    """Take the one queued run through all that a dispatcher does, but for the call."""
    now = timezone.now()
    (call,) = prepare(claim(1, now), now)
    return settle([(call.run, outcome)], now)[0]


def _repeat(run: Execution, every: timedelta, steps: int = 0) -> None:
    """Copy a run, with its firing, its message and its reply, over the past year."""
    asked, *replies = Message.objects.filter(pk__gte=run.message_id)
    firings = Wakeup.objects.get(pk=run.wakeup_id).firings.all()[:1] if run.wakeup_id else []
    start, tag = timezone.now() - YEAR, run.id[-8:]

    def copies(
        row: Model, changes: Callable[[datetime, str], dict[str, object]]
    ) -> Iterator[Model]:
        for n in range(YEAR // every - 10):
            at = start + n * every
            serial = first_id_at("", at) + f"{tag}{int(row in replies):03}"
            yield redraft(row, {"id": row.pk[:3] + serial} | changes(at, f"msg{serial}"))

    def when(*names: str) -> Callable[[datetime, str], dict[str, object]]:
        return lambda at, message: dict.fromkeys(names, at) | {"message_id": message}

    for message in (asked, *replies):
        _insert(copies(message, when("created_at")))
    for firing in firings:
        _insert(copies(firing, when("due_at", "fired_at")))
    _insert(copies(run, when("created_at", "started_at", "finished_at")))
    _insert(
        ExecutionStep(execution_id=each.id, number=n, at=start, kind="command", title="make test")
        for each in (copies(run, when()) if steps else ())
        for n in range(steps)
    )


def _insert(rows: Iterable[Model]) -> None:
    while batch := list(islice(rows, 5000)):
        with transaction.atomic():
            bulk.insert(batch)


def _client_of(key: str) -> Client:
    return Client(headers={"Authorization": f"Bearer {key}", "Host": "localhost"})


def _ok(response):
    assert response.status_code < 300, response.content[:500]
    return response


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    tune_lasting_connections(FOR_ALL)
    home = Home()
    if sys.argv[1] == "old":
        home.use_for_a_year()
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE")
    say_ready()
    for line in sys.stdin:
        print(home.seconds_for(line.strip()), flush=True)
