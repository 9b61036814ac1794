import json
import sys
from unittest.mock import Mock

import pytest

from tests.support.clients import eventually
from tests.support.sites import is_gone
from wakeful.runners.command import CommandRunner
from wakeful.runners.outcomes import Reply, timed_out


@pytest.fixture
def shell(tmp_path):
    return lambda script: CommandRunner(("sh", "-c", script), tmp_path)


def test_prompt_holds_the_facts_and_the_message_stays_text(call, shell, tmp_path):
    message = "$(touch a) `touch b`; touch c 'é' \"\n--help"
    prompt = call(shell("cat"), message=message, model="cheap", allowed_tools=["Read"]).text
    facts, _, rest = prompt.partition("\n## Message\n")
    assert rest == f"{message}\n"
    for fact in ("now: 2027-01-13T11:00:00+01:00", "model: cheap", '["Read"]', "T09:00:00Z"):
        assert fact in facts
    assert "secret-token" not in prompt
    assert list(tmp_path.iterdir()) == []


def test_environment_is_clean_and_the_folder_its_own(call, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    monkeypatch.setenv("WANTED", "y")
    script = "import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))"
    runner = CommandRunner((sys.executable, "-c", script), tmp_path / "ops", ("WANTED",))
    folder, environment = json.loads(call(runner).text)
    assert folder == str(tmp_path / "ops")
    assert {name for name in environment if "WAKEFUL" in name} == {"WAKEFUL_URL", "WAKEFUL_TOKEN"}
    assert (environment["WANTED"], "SECRET" in environment) == ("y", False)


def test_program_need_not_read_its_input_or_write_utf_8(call, shell):
    assert call(shell(r"printf 'a\377'"), message="x" * 500_000) == Reply("a\ufffd")


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo oops >&2; exit 3", "exited with status 3. oops"),
        ("kill -9 $$", "signal 9"),
        ("yes", "more than 8 MB"),
    ],
)
def test_failure_says_why(call, shell, script, error):
    assert error in call(shell(script)).error


def test_missing_program_is_a_failure(call, tmp_path):
    assert "could not start" in call(CommandRunner(("/no/such/program",), tmp_path)).error


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [("wait", timed_out(1)), ("echo Done", Reply("Done\n"))],
)
def test_whole_process_group_ends_with_the_run(call, shell, tmp_path, ending, outcome):
    script = f"trap '' TERM; sleep 600 & echo $! $$ > pids; {ending}"
    assert call(shell(script), timeout_seconds=1 if ending == "wait" else 30) == outcome
    eventually(lambda: all(is_gone(int(pid)) for pid in (tmp_path / "pids").read_text().split()))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, where orphans can be found")
def test_time_out_asks_first_and_leaves_nothing_in_another_session(call, shell, tmp_path):
    deaf = "(setsid sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 600' &)"
    script = f"trap 'touch asked; exit' TERM; {deaf}; while :; do sleep 600 & wait; done"
    assert "timed out" in call(shell(script), timeout_seconds=2).error
    assert (tmp_path / "asked").exists()
    assert is_gone(int((tmp_path / "pid").read_text()))


def test_finished_run_succeeds_where_a_dead_group_cannot_be_signalled(call, shell, monkeypatch):
    monkeypatch.setattr("os.killpg", Mock(side_effect=PermissionError))
    assert call(shell("printf Done")) == Reply("Done")
