"""The ACP runner, with an agent that Wakeful doesn't know by name."""

import json
import shlex

import pytest

from wakeful.errors import Refusal
from wakeful.runners.acp import runner as module
from wakeful.runners.acp.runner import AcpRunner
from wakeful.runners.command import Access
from wakeful.runners.outcomes import Asked, Failed, Limited, Reply, Session, Unreachable, Usage
from wakeful.runners.questions import Supervisor, Verdict
from wakeful.runners.table import preset_for
from wakeful.upkeep import doctor

NO_MODES = {"session/new": {"sessionId": "new"}}
TOUCH = {"toolCallId": "1", "kind": "execute", "title": "Make", "rawInput": {"command": "touch a"}}


class Watching(Supervisor):
    def __init__(self, verdict):
        self.verdict, self.steps, self.questions = verdict, [], []

    def step(self, kind, title, detail=""):
        self.steps += [(kind, title)] * bool(title)

    async def decide(self, question):
        self.questions.append(question)
        return self.verdict


def said(text, speaker="agent"):
    return {"sessionUpdate": f"{speaker}_message_chunk", "content": {"type": "text", "text": text}}


def ended(call=TOUCH, status="completed"):
    return call | {"sessionUpdate": "tool_call", "status": status}


@pytest.fixture
def run(call, playing, tmp_path):
    def run(brief=(), verdict=Verdict.ASK, must_fork=False, unasked=False, **script):
        runner = AcpRunner(playing(**script), tmp_path, access=Access(unasked=unasked))
        runner.wakeful_tools, runner.must_fork = ("set_reminder",), must_fork
        runner.session_totals, runner.supervisor = Usage(0.5), Watching(verdict)
        outcome = call(runner, directory=str(tmp_path), **dict(brief))
        run.sent = [json.loads(line) for line in (tmp_path / "sent").read_text().splitlines()]
        run.asked = {each["method"]: each["params"] for each in run.sent if "method" in each}
        run.chosen = [e["result"]["outcome"].get("optionId") for e in run.sent if "result" in e]
        run.watching = runner.supervisor
        return outcome

    return run


def test_loaded_session_is_put_in_a_mode_that_asks_and_its_history_is_no_answer(run):
    cost = {"sessionUpdate": "usage_update", "cost": {"amount": 0.75, "currency": "USD"}}
    usage = {"stopReason": "end_turn", "usage": {"inputTokens": 7, "outputTokens": 3}}
    outcome = run(
        {"session": "old"},
        load=[said("Earlier"), ended()],
        prompt=[said("It is "), said("done."), cost],
        results={"session/prompt": usage},
        lingers=60,
    )
    session = Session("old", Usage(0.75))
    assert outcome == Reply("It is done.", usage=Usage(0.25, 7, 3), session=session)
    assert (run.asked["session/set_mode"]["modeId"], run.watching.steps) == ("default", [])
    (server,) = run.asked["session/load"]["mcpServers"]
    assert server["env"] == [{"name": "WAKEFUL_RUN_TOKEN", "value": "secret-token"}]


def test_session_that_must_stay_as_it_is_is_replayed_into_a_new_one(run):
    outcome = run({"session": "old"}, must_fork=True, load=[said("Watch PR 7", "user")])
    assert outcome.session.id == run.asked["session/prompt"]["sessionId"] == "new"
    assert "User: Watch PR 7" in run.asked["session/prompt"]["prompt"][0]["text"]


def test_what_it_does_not_offer_is_said(run):
    bare = {"initialize": {"protocolVersion": 1}}
    outcome = run(results=bare)
    assert (outcome.session, "keeps no sessions" in outcome.notes[0]) == (None, True)
    assert "no choice of model" in run({"model": "big"}).error


@pytest.mark.parametrize(
    ("verdict", "option"), [(Verdict.ALLOWED, "allow_once"), (Verdict.REFUSED, "reject_once")]
)
def test_call_is_decided_once_though_it_is_asked_for_twice(run, verdict, option):
    twice = [{"toolCall": TOUCH}] * (1 + (verdict == Verdict.ALLOWED))
    run(verdict=verdict, prompt=[said("Now."), ended(status="pending"), *twice])
    assert (set(run.chosen), len(run.watching.questions)) == ({option}, 1)
    assert run.watching.steps == [("message", "Now."), ("command", "touch a")]


def test_question_ends_its_turn_and_shows_the_exact_diff(run, tmp_path):
    diff = {"type": "diff", "path": "a.py", "oldText": "one\n", "newText": "two\n"}
    outcome = run(prompt=[{"toolCall": {"toolCallId": "1", "kind": "edit", "content": [diff]}}])
    assert (type(outcome), run.chosen, "session/cancel" in run.asked) == (Asked, [None], True)
    assert f"+++ {tmp_path}/a.py, from line 1\n-one\n+two" in outcome.question.detail


def test_wakefuls_tools_need_no_leave_and_no_command_passes_for_one(run):
    ours = {"toolCallId": "1", "title": "mcp__wakeful__set_reminder"}
    posing = ours | {"toolCallId": "2", "kind": "execute"}
    run(verdict=Verdict.REFUSED, prompt=[{"toolCall": ours}, {"toolCall": posing}])
    assert run.chosen == ["allow_once", "reject_once"]


def test_once_is_never_answered_with_always(run):
    outcome = run(verdict=Verdict.ALLOWED, prompt=[{"toolCall": TOUCH, "kinds": ["allow_always"]}])
    assert (run.chosen, outcome.was_denied) == ([None], True)


def test_agent_that_does_not_ask_is_stopped_unless_its_operator_has_said(run):
    assert "no mode in which it asks" in run(results=NO_MODES).error
    assert "session/prompt" not in run.asked
    looking = ended(TOUCH | {"rawInput": {"command": "ls | wc -l"}})
    assert run(prompt=[looking, said("Seen")]).text == "Seen"
    deleting = ended(TOUCH | {"rawInput": {"command": "find . -delete"}})
    for steps in ([ended()], [ended(status="failed")], [deleting], [{"toolCall": TOUCH}, ended()]):
        outcome = run(verdict=Verdict.REFUSED, prompt=[*steps, {"stderr": "Going on"}])
        assert "It was not allowed `" in outcome.error
    assert run(unasked=True, results=NO_MODES, prompt=[ended(), said("Made")]).text == "Made"


@pytest.mark.parametrize(
    ("error", "kind", "words"),
    [
        ({"code": -32000, "message": "Authentication required"}, Failed, "not signed in"),
        ({"code": 429, "message": "Later"}, Limited, ""),
        ({"code": -32603, "message": "Error", "data": {"errorKind": "rate_limit"}}, Limited, ""),
        ({"code": -32603, "message": "12:00:01.429 Disk quota exceeded"}, Failed, "Disk"),
        ({"code": 503, "message": "Busy"}, Unreachable, "could not reach its model"),
        ({"code": [], "message": 5}, Failed, "5"),
    ],
)
def test_error_is_a_failure_or_a_wait(run, error, kind, words):
    outcome = run(errors={"session/prompt": error})
    assert (type(outcome), words in getattr(outcome, "error", "")) == (kind, True)


def test_session_is_gone_unless_its_load_has_met_a_limit(run):
    def loading(code):
        error = {"code": code, "message": "Not in /code/rate-limiter"}
        return run({"session": "old"}, errors={"session/load": error})

    assert (type(loading(429)), "is gone" in loading(-32603).notes[0]) == (Limited, True)


def test_another_command_under_the_same_id_is_decided_afresh(run):
    looking = TOUCH | {"rawInput": {"command": "ls"}}
    steps = ended(looking, "pending"), {"toolCall": looking}, {"toolCall": TOUCH}
    run(verdict=Verdict.REFUSED, prompt=steps)
    assert run.chosen == ["allow_once", "reject_once"]


def test_time_that_is_spent_on_a_rate_limit_is_a_wait(run):
    outcome = run({"timeout_seconds": 4}, prompt=[{"stderr": "Attempt 1 failed with status 429"}])
    assert type(outcome) is Limited


def test_turn_that_is_cut_short_or_floods_is_no_answer(run):
    assert "max_tokens" in run(results={"session/prompt": {"stopReason": "max_tokens"}}).error
    assert "8 MB" in run(prompt=[said("x" * 10**6) | {"times": 1000}]).error


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            "echo Usage: agent",
            "without a word of ACP. Are its flags right? Its last words were: Usage: agent",
        ),
        ("exec sleep 60", "did not start as an ACP agent"),
        ("yes", "lines that are not ACP"),
        ("cat /dev/zero", "8 MB"),
        ("cat", "Method not found"),
        ("""echo '{"id": 0, "result": {"protocolVersion": 2}}'; cat >/dev/null""", "version 1"),
    ],
)
def test_program_that_is_no_agent_fails_clearly(call, tmp_path, monkeypatch, script, words):
    monkeypatch.setattr(module, "EXIT_SECONDS", 30)
    monkeypatch.setattr(module, "START_SECONDS", 1 if script == "exec sleep 60" else 30)
    assert words in call(AcpRunner(("sh", "-c", script), tmp_path)).error


def test_adding_one_that_cannot_ask_needs_the_operators_word(owner, wakeful, playing):
    adding, wild = (
        ("agent", "add", "wild", "--preset", "acp"),
        shlex.join(playing(results=NO_MODES)),
    )
    for flags, words in [
        ((), "Give the agent's command"),
        (("--command", wild), "no mode in which it asks"),
        (("--command", "true", "--unasked"), "does not work as an ACP agent"),
    ]:
        with pytest.raises(Refusal, match=words):
            wakeful(*adding, *flags)
    assert "offers no choice of model" in wakeful(*adding, "--command", wild, "--unasked")
    assert [type(each) for each in doctor.agents()] == [doctor.Remark]
    with pytest.raises(Refusal, match="no mode in which it asks"):
        wakeful("agent", "update", "wild", "--command", f"{wild} --other")
    wakeful("agent", "update", "wild", "--no-unasked")
    assert "its runs fail" in next(doctor.agents())


@pytest.mark.parametrize(
    ("command", "preset"),
    [
        ("/bin/opencode acp", "opencode"),
        ("npx -y @google/gemini-cli@latest --acp", "gemini"),
        *((each, "acp") for each in ("goose acp", "qwen -m gemini", "ssh box opencode acp")),
        ("claude acp", "acp"),
    ],
)
def test_known_program_gets_its_profile(command, preset):
    assert preset_for("acp", command.split()) == preset
