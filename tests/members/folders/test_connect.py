"""What `wakeful connect` does to Wakeful's own data, with `true` and `false` as the programs."""

import shutil

import pytest

from wakeful.accounts.models import Agent
from wakeful.errors import Conflict, Invalid, Refusal


@pytest.fixture
def connect(wakeful, owner, root, settings, tmp_path):
    (home := tmp_path / "data").mkdir()
    settings.WAKEFUL_HOME = home
    return lambda *words: wakeful("connect", "claude", "--command", "true", *map(str, words))


def test_repeat_adds_roots_and_keeps_what_was_changed_since(connect, owner, root):
    assert "Try it" in connect("--root", root / "api")
    owner.patch("agents/claude", {"autonomy": False})
    assert "held until" in connect("--root", root / "web")
    assert owner.get("agents/claude")["roots"] == [f"{root}/api", f"{root}/web"]


def test_it_is_undone_twice_and_done_again(connect, root):
    connect("--root", root)
    assert "Removed the agent claude" in connect("--remove")
    assert "nothing to undo" in connect("--remove")
    assert "Added the agent claude" in connect("--root", root)


def test_agent_that_was_there_is_given_back(connect, owner, agent, root):
    agent("claude", "true", "claude", autonomy=False)
    connect("--root", root)
    assert owner.get("agents/claude")["autonomy"]
    connect("--remove")
    assert [owner.get("agents/claude")[field] for field in ("autonomy", "roots")] == [False, []]


def test_refusal_changes_nothing(connect, ops, root):
    with pytest.raises(Conflict, match="another runner"):
        connect("--name", "ops")
    with pytest.raises(Invalid, match="not a folder"):
        connect("--root", root / "nowhere")
    with pytest.raises(Refusal, match="failed"):
        connect("--root", root, "--command", "false")
    assert [each.name for each in Agent.objects.all()] == ["ops"]


def test_folder_is_answered_again_after_it_is_undone_and_done(connect, owner, root, session):
    connect("--root", root)
    here = session("api", agent="claude")("set_reminder", message="Look", delay_seconds=60)
    connect("--remove")
    connect("--root", root)
    owner.say(here["reminder"]["conversation"], "Still there?")
    assert [run["agent"] for run in owner.get("executions")] == ["claude"]


def test_program_that_has_moved_keeps_its_flags(connect, wakeful, root, tmp_path, monkeypatch):
    old, new = tmp_path / "old" / "claude", tmp_path / "new" / "claude"
    old.parent.mkdir(), old.symlink_to(shutil.which("true"))
    connect("--root", root, "--command", f"{old} --disallowedTools 'Bash(git push:*)'")
    old.parent.rename(new.parent)
    monkeypatch.setenv("PATH", str(new.parent))
    wakeful("connect", "claude")
    assert Agent.objects.get().command == [str(new), "--disallowedTools", "Bash(git push:*)"]
