"""Small programs stand in for the real ones: they note how they were called, and print a script."""

import json
import os
from datetime import datetime

import pytest

from tests.support.presets import printing
from wakeful.runners.coding.claude.runner import ClaudeRunner
from wakeful.runners.coding.codex.runner import CodexRunner
from wakeful.runners.outcomes import Failed, Limited, Reply, Session, Unreachable, Usage
from wakeful.runners.questions import Supervisor, Verdict

RESULT = {"type": "result", "is_error": False, "result": "Done", "total_cost_usd": 0.02}


@pytest.fixture
def run(call, tmp_path):
    def run(runner, events, **brief):
        command = printing(events, tmp_path)
        tools = {"wakeful_tools": ("set_reminder",)} if runner is ClaudeRunner else {}
        outcome = call(runner(command, tmp_path, **tools), **brief)
        return outcome, json.loads((tmp_path / "seen").read_text())

    return run


def failed_turn(message):
    turn = {"status": "failed", "error": {"message": message}}
    return {"method": "turn/completed", "params": {"turn": turn}}


def value_of(flag, seen):
    return seen["args"][seen["args"].index(flag) + 1]


def test_claude_gets_its_flags_and_gives_reply_and_cost(run):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 10, "output_tokens": 2}
    tools = ["Read", "Bash", "set_reminder"]
    outcome, seen = run(
        ClaudeRunner, [RESULT | {"usage": usage}], model="haiku", allowed_tools=tools
    )
    assert outcome == Reply("Done", usage=Usage(0.02, 15, 2))
    assert (value_of("--model", seen), value_of("--tools", seen)) == ("haiku", "Read,Bash")
    assert value_of("--allowedTools", seen) == "mcp__wakeful__set_reminder"
    assert seen["sent"][0]["message"]["content"].endswith("## Message\nHello\n")
    server = json.loads(seen["files"][0])["mcpServers"]["wakeful"]
    assert server["headers"] == {"Authorization": "Bearer secret-token"}
    assert "secret-token" not in str(seen["args"])


def test_claude_error_fails_with_its_cost(run):
    outcome, seen = run(ClaudeRunner, [RESULT | {"is_error": True, "result": "Not logged in"}])
    assert outcome == Failed("Claude Code reported: 'Not logged in'", usage=Usage(0.02))
    assert "--tools" not in seen["args"]


def test_codex_gets_its_settings_and_gives_its_last_message(run):
    events = [
        ("error", {"error": {"message": "Reconnecting"}}),
        *(("item/completed", {"item": {"type": "agentMessage", "text": text}}) for text in "ab"),
        (
            "thread/tokenUsage/updated",
            {"tokenUsage": {"total": {"inputTokens": 7, "outputTokens": 3}}},
        ),
        ("turn/completed", {"turn": {"status": "completed"}}),
    ]
    outcome, seen = run(CodexRunner, [{"method": m, "params": p} for m, p in events], model="mini")
    assert outcome == Reply("b", usage=Usage(None, 7, 3))
    assert (seen["args"][-1], seen["sent"][-2]["params"]["model"]) == ("app-server", "mini")
    assert 'mcp_servers.wakeful.url="http://127.0.0.1:8000/mcp"' in seen["args"]
    assert seen["env"]["WAKEFUL_TOKEN"] == "secret-token"


def test_codex_may_ask_about_a_patch_after_announcing_another(run, monkeypatch):
    async def decide(self, question):
        asked.append(question)
        return Verdict.ALLOWED

    asked, events = [], []
    monkeypatch.setattr(Supervisor, "decide", decide)
    for name in ("first", "second"):
        change = {"path": f"{name}.py", "kind": {"type": "update"}, "diff": f"+{name}"}
        item = {"type": "fileChange", "id": name, "changes": [change]}
        events.append({"method": "item/started", "params": {"item": item}})
    request = {"id": 9, "method": "item/fileChange/requestApproval", "params": {"itemId": "first"}}
    run(CodexRunner, [*events, request, failed_turn("Over")])
    assert [("+first" in str(each), "+second" in str(each)) for each in asked] == [(True, False)]


def test_codex_failure_is_reported(run):
    outcome, _ = run(CodexRunner, [failed_turn("Quota")])
    assert outcome == Failed("Codex reported: 'Quota'")


@pytest.mark.parametrize("runner", [ClaudeRunner, CodexRunner])
def test_output_without_a_result_fails(run, runner):
    assert run(runner, ["chatter"])[0] == Failed("It printed no result.")


def test_allowed_tools_are_refused_for_codex(agent):
    refusal = agent("bot", "true", "codex").remind(
        None, 400, delay_seconds=60, allowed_tools="Read"
    )
    assert list(refusal["fields"]) == ["allowed_tools"]


def test_operators_own_permission_mode_wins(call, tmp_path):
    command = (*printing([RESULT], tmp_path), "--permission-mode=acceptEdits")
    call(ClaudeRunner(command, tmp_path))
    assert "default" not in json.loads((tmp_path / "seen").read_text())["args"]


@pytest.mark.parametrize(
    ("runner", "event"),
    [
        (ClaudeRunner, RESULT | {"is_error": True, "api_error_status": 529}),
        (CodexRunner, failed_turn("stream disconnected")),
    ],
)
def test_preset_that_cannot_reach_its_model_is_tried_again(run, runner, event):
    assert type(run(runner, [event])[0]) is Unreachable


def test_healthy_rate_limit_event_is_no_limit(run):
    event = {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "resetsAt": 1}}
    assert run(ClaudeRunner, [event, RESULT])[0].text == "Done"


@pytest.mark.parametrize(
    ("ending", "resets_at"),
    [
        ("at 9:58 PM.", "2027-01-13T20:59:00+00:00"),
        ("at Jan 29th, 2027 7:18 AM.", "2027-01-29T06:19:00+00:00"),
        ("later.", None),
    ],
)
def test_codex_says_when_its_limit_resets(clock, run, ending, resets_at):
    said = f"You\u2019ve hit your usage limit. Try again {ending}"
    outcome, seen = run(CodexRunner, [failed_turn(said)])
    assert outcome == Limited(resets_at and datetime.fromisoformat(resets_at))
    assert seen["env"]["TZ"] == "Europe/Berlin"


def test_cost_is_what_the_total_has_grown_by(call, tmp_path):
    result = RESULT | {"session_id": "one", "total_cost_usd": 0.75}
    runner = ClaudeRunner(printing([result], tmp_path), tmp_path)
    runner.session_totals = Usage(0.5)
    outcome = call(runner, directory=str(tmp_path), session="one")
    assert (outcome.usage, outcome.session) == (Usage(0.25), Session("one", Usage(0.75)))


def test_claude_session_is_the_one_that_its_terminal_has_now(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    variables = {"CLAUDE_CODE_SESSION_ID": "first"}
    assert ClaudeRunner.calling_session(variables, {}) == "first"
    (tmp_path / "sessions").mkdir()
    (tmp_path / f"sessions/{os.getppid()}.json").write_text('{"sessionId":"cleared"}')
    assert ClaudeRunner.calling_session(variables, {}) == "cleared"


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("gh pr view 12 --json state", "`Bash(gh pr view:*)`"),
        ("git -C .. status", "`Bash(git -C .. status)`"),
        ("rm -rf build", "`Bash(rm -rf build)`"),
        ("cd api && make test", "for each program in it"),
        ("CI=1 make test", "for each program in it"),
    ],
)
def test_advice_for_a_denied_command_allows_little_more_than_it(run, command, advice):
    denial = {"tool_name": "Bash", "tool_input": {"command": command}}
    assert advice in run(ClaudeRunner, [RESULT | {"permission_denials": [denial]}])[0].notes[0]


def test_run_that_is_cut_off_is_counted_from_the_record(run, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (record := tmp_path / "sessions/2027/01/13/rollout-10-one.jsonl").parent.mkdir(parents=True)
    before, after = ({"info": {"total_token_usage": {"input_tokens": n}}} for n in (100, 130))
    record.write_text(json.dumps({"payload": before}) + "\n")
    (tmp_path / "more").write_text(json.dumps({"payload": after}))
    begun = {"method": "item/started", "params": {"item": {"type": "reasoning"}}}
    events = [begun, failed_turn("You've hit your usage limit.")]
    assert (
        run(CodexRunner, events, directory=str(tmp_path), session="one")[0].usage.input_tokens == 30
    )
