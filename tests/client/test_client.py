"""The Python client: against the schema, a server that misbehaves, and the real one."""

import asyncio
import inspect
import json
import re
import signal
import subprocess
import sys
import typing
from pathlib import Path

import httpx2
import pytest

import wakeful_client
from tests.support.clients import eventually
from tests.support.sites import ROOT
from tests.support.webhooks import HANG_UP, Answer
from wakeful_client import AsyncWakeful, BadSignature, Wakeful, WakefulError, calls, shapes

SCHEMA = json.loads((ROOT / "tests/contract/openapi.json").read_text())
RUN = {"id": "exe_1", "token": "t"}
CALLS = [
    calls.token("a", timezone="UTC"),
    calls.erase("a/b"),
    calls.export("a/b"),
    calls.report(conversation_key="a", by="day"),
    calls.set_user_budget(0.5),
    calls.schedule_many([{"request": "daily at 9 tea"}]),
    calls.remind("x", delay_seconds=60),
    calls.remind_many([{"message": "x"}]),
    calls.reminders(conversation_key="a", status="all", name="x", limit=1),
    calls.wakeups(conversation_key="a", status="all", name="x", limit=1),
    calls.reminder("rem_1"),
    calls.edit("rem_1", message="x"),
    calls.schedule("daily at 9 tea", conversation_key="a"),
    *(
        calls.steer(id, verb)
        for id in ("rem_1", "tmr_1", "sch_1")
        for verb in typing.get_args(shapes.Verb)
    ),
    calls.emit("x", conversation_key="a"),
    calls.claim(),
    calls.renew(RUN),
    calls.step(RUN, "x", "y"),
    calls.asking(conversation_key="a"),
    calls.answer("exe_1", "qst_1", "x"),
    calls.complete(RUN, reply="x"),
]
TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


def resolved(schema):
    if "$ref" in schema:
        return resolved(SCHEMA["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    return resolved(schema["items"]) if schema.get("type") == "array" else schema


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call.method} {call.path}")
def test_call_is_in_the_schema(call):
    routes = [
        r
        for r in SCHEMA["paths"]
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", r), f"/api/{call.path}")
    ]
    operation = SCHEMA["paths"][min(routes, key=lambda r: r.count("{"))][call.method.lower()]
    parameters = {each["name"] for each in operation.get("parameters", [])}
    assert {*call.query, *call.headers} - {"Authorization"} <= parameters
    for body in filter(None, call.body if isinstance(call.body, list) else [call.body]):
        schema = resolved(operation["requestBody"]["content"]["application/json"]["schema"])
        assert set(schema.get("required", [])) <= body.keys() <= schema["properties"].keys()


@pytest.mark.parametrize(
    ("shape", "component"),
    [
        (shapes.NewReminder, "ReminderInputRequest"),
        (shapes.ReminderChanges, "PatchedReminderChangesRequest"),
        (shapes.Result, "ResultInputRequest"),
        (shapes.Run, "Brief"),
        (shapes.Token, "Token"),
        (shapes.Lease, "Lease"),
        (shapes.BatchResult, "ReminderBatchResult"),
        (shapes.BatchResult, "ScheduleBatchResult"),
        (shapes.Reminder, "Reminder"),
        (shapes.Wakeup, "Timer"),
        (shapes.Wakeup, "Schedule"),
    ],
)
def test_shape_is_the_schemas(shape, component):
    hints, fields = (
        typing.get_type_hints(shape),
        SCHEMA["components"]["schemas"][component]["properties"],
    )
    if shape is shapes.BatchResult:  # It has the key of either kind.
        del hints["schedule" if "reminder" in fields else "reminder"]
    is_a_part = shape in (shapes.Reminder, shapes.Wakeup)
    assert hints.keys() <= fields.keys() if is_a_part else hints.keys() == fields.keys()
    for name, hint in hints.items():
        if "type" not in fields[name]:
            continue
        is_union = typing.get_origin(hint) in (typing.Union, type(int | None))
        first, *rest = typing.get_args(hint) if is_union else [hint]
        assert bool(rest) == fields[name].get("nullable", False), name
        if typing.get_origin(first) is typing.Literal:
            assert set(typing.get_args(first)) == set(fields[name]["enum"]) - {None}, name
        else:
            kind = dict if typing.is_typeddict(first) else typing.get_origin(first) or first
            assert TYPES[kind] == fields[name]["type"], name


def test_both_clients_have_every_call():
    names = {
        n
        for n, f in vars(calls).items()
        if inspect.isfunction(f) and f.__module__ == calls.__name__ and n[0] != "_"
    }
    assert names <= vars(Wakeful).keys() & vars(AsyncWakeful).keys()
    tried = set(re.findall(r"calls\.(\w+)\(", Path(__file__).read_text()))
    assert names - tried == {"cancel", "request"}, "A call is not held to the schema."


class Blocking:
    """The async client, used as the sync one is."""

    def __init__(self, *args, **kwargs):
        self.client, self.runner = AsyncWakeful(*args, **kwargs), asyncio.Runner()

    def __getattr__(self, name):
        async def result(made):
            return [each async for each in made] if inspect.isasyncgen(made) else await made

        return lambda *a, **k: self.runner.run(result(getattr(self.client, name)(*a, **k)))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
        self.runner.close()


@pytest.fixture(params=[Wakeful, Blocking], ids=["sync", "async"])
def connect(request):
    return request.param


@pytest.fixture
def waits(monkeypatch):
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr(wakeful_client.clients, "time", type("Time", (), {"sleep": waited.append}))
    monkeypatch.setattr(
        wakeful_client.clients.asyncio,
        "sleep",
        lambda s, real=asyncio.sleep: sleep(s) if s else real(0),
    )
    return waited


def test_create_is_sent_again_under_one_key(connect, receiver, waits):
    slow_down = Answer(429, {}, {"Retry-After": "7"})
    receiver.answers = [HANG_UP, slow_down, Answer(502, b"<html>"), Answer(201, {"id": "rem_1"})]
    with connect(receiver.url, "k") as wakeful:
        assert wakeful.remind("x", delay_seconds=60) == {"id": "rem_1"}
        wakeful.remind("x", delay_seconds=60)
    keys = [call.headers["Idempotency-Key"] for call in receiver.calls]
    assert (len(set(keys[:4])), len(set(keys)), waits[1]) == (1, 2, 7)


def test_what_is_not_safe_or_of_no_use_is_not_sent_again(connect, receiver, waits):
    with connect(receiver.url, "k", retries=2) as wakeful:
        receiver.answers = [HANG_UP]
        with pytest.raises(httpx2.TransportError):
            wakeful.steer("rem_1", "postpone", seconds=60)
        receiver.answers = [Answer(429, {"error": "over_limit", "detail": "Too many."})]
        with pytest.raises(WakefulError, match="429 over_limit: Too many"):
            wakeful.remind("x")
        assert len(receiver.calls) == 2
        receiver.answers = [Answer(503, b"Down")]
        with pytest.raises(WakefulError, match="503 unknown: Down"):
            wakeful.reminder("rem_1")
        assert len(receiver.calls) == 5
        with pytest.raises(ValueError, match="conversation_key is None"):
            list(wakeful.reminders(conversation_key=None))


def test_whole_job_against_the_real_server(site, owner, bot, receiver):
    secret = owner.patch("agents/bot", {"webhook_url": receiver.url})["webhook_secret"]
    site.serve()
    for connect, key in [(Wakeful, "../a b/é?#%2F"), (Blocking, "..")]:
        with (
            connect(site.url, bot.key) as backend,
            connect(site.url, backend.token(key)["token"]) as user,
        ):
            item = {"conversation_key": key, "message": "x", "delay_seconds": 600, "data": [2**64]}
            made = [each["reminder"]["id"] for each in backend.remind_many([item] * 5)]
            assert [each["id"] for each in user.reminders(limit=2)] == sorted(made)
            assert user.edit(made[0], message="y")["message"] == "y"
            assert user.cancel(user.schedule("daily at 9 tea")["id"])["status"] == "cancelled"

            receiver.calls.clear(), user.steer(made[0], "run")
            (call,) = eventually(lambda: receiver.calls)
            run = wakeful_client.verify_webhook(secret, call.body, call.headers)
            assert (run["conversation_key"], run["data"]) == (key, [2**64])
            assert run.keys() == typing.get_type_hints(shapes.Run).keys()
            for body, headers in [(call.body + b" ", call.headers), (call.body, {})]:
                with pytest.raises(BadSignature):
                    wakeful_client.verify_webhook(secret, body, headers)

            assert (backend.erase(key), backend.erase(key)) == (True, False)
            with pytest.raises(WakefulError, match="401"):
                user.reminder(made[0])


def test_worker_reports_errors_stops_cancelled_runs_and_ends_with_its_key(site, owner, bot):
    site.set(LEASE_SECONDS=2)
    site.serve()
    stopped = []

    async def handle(run):
        if run["data"] == "raise":
            raise LookupError("No such user")
        if run["data"] == "malformed":
            return {"reply": 7}
        async with AsyncWakeful(site.url, owner.key) as operator:
            await operator.request("POST", f"executions/{run['id']}/cancel")
        try:
            await asyncio.sleep(60)
        finally:
            stopped.append(run["data"])

    async def main():
        async with AsyncWakeful(site.url, bot.key) as wakeful:
            for data in ("raise", "malformed", "wait"):
                made = await wakeful.remind("x", delay_seconds=60, conversation_key="a", data=data)
                await wakeful.steer(made["id"], "run")
            working = asyncio.create_task(wakeful.work(handle))
            await asyncio.to_thread(eventually, lambda: stopped)
            working.cancel()
        async with AsyncWakeful(site.url, "wk_unknown") as stranger:
            with pytest.raises(WakefulError, match="401"):
                await stranger.work(handle)

    asyncio.run(main())
    cancelled, malformed, raised = (each["error"] for each in owner.get("executions"))
    assert ("cancelled" in cancelled, "string" in malformed, "No such user" in raised) == (
        True,
    ) * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_worker_finishes_its_run_at_a_signal_and_claims_no_other(site, bot, number):
    program = """import sys, wakeful_client
def handle(run):
    print("Begun", flush=True)
    return sys.stdin.readline()
wakeful_client.Wakeful().work(handle, at_once=1)"""
    site.serve("--no-worker"), site.set(URL=site.url, TOKEN=bot.key)
    site.env["PYTHONPATH"] = str(ROOT / "client")
    bot.steer(bot.set("a"), "run"), bot.steer(bot.set("b"), "run")
    worker = site.start(sys.executable, "-c", program, stdin=subprocess.PIPE)
    worker.wait_for("Begun"), worker.send_signal(number), worker.communicate(b"Told", 30)
    runs = [(each["status"], each["reply"], each["attempt"]) for each in bot.get("executions")]
    assert (runs, worker.returncode) == ([("queued", "", 0), ("succeeded", "Told", 1)], -number)


def test_worker_asks_and_goes_on_after_a_crash_with_its_users_answer(site, bot):
    server, replies = site.serve(), []

    async def main(then):
        async with AsyncWakeful(site.url, bot.key) as wakeful:

            async def handle(run):
                await wakeful.step(run, f"Attempt {run['attempt']}")
                replies.append(run["answer"])
                return "Booked" if run["answer"] else {"ask": "When?", "options": ["9", "10"]}

            working = asyncio.create_task(wakeful.work(handle))
            await asyncio.to_thread(eventually, then)
            working.cancel()

    with Wakeful(site.url, bot.key) as backend:
        backend.steer(backend.remind("Book", delay_seconds=60, conversation_key="a")["id"], "run")
        asyncio.run(main(lambda: list(backend.asking())))
    server.kill_all(), site.serve()
    with Wakeful(site.url, bot.key) as backend:
        (run,) = backend.asking(conversation_key="a")
        backend.answer(run["id"], run["question"]["id"], "10")
        asyncio.run(main(lambda: backend.request("GET", f"executions/{run['id']}")["reply"]))
        steps = backend.request("GET", f"executions/{run['id']}/steps")
    assert replies == [None, {"question": "When?", "text": "10", "by": "a"}]
    assert [each["title"] for each in steps] == ["Attempt 1", "When?", "a: 10", "Attempt 2"]
