import json
import sys
from pathlib import Path

import pytest

from schedules.operations import create_schedule
from tests.support.clients import fire
from tests.support.repositories import Repository
from wakeful.accounts.models import Agent
from wakeful.auth.callers import Caller
from wakeful.members.agents import update_agent
from wakeful.members.folders import open_folder, placed_here
from wakeful.tools.registry import call_tool
from wakeful.wakeups.interfaces.serializers import shown


@pytest.fixture
def root(tmp_path):
    for name in ("api", "web"):
        (tmp_path / "code" / name).mkdir(parents=True)
    return tmp_path / "code"


@pytest.fixture
def rooted(clock, agent, root):
    def make(name, preset="claude", **fields):
        client = agent(name, "true", preset, builtin_tools=["scheduler"], **fields)
        update_agent(client.principal, {}, {"roots": [str(root)]})
        return client

    return make


@pytest.fixture
def coder(rooted):
    return rooted("coder")


@pytest.fixture
def session(coder, root, monkeypatch):
    """Return a function that gives the tools of `wakeful mcp` to a session in a folder."""

    def start(folder, id="one", agent="coder"):
        def tool(name, /, **arguments):
            monkeypatch.chdir(root / folder)
            monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", id)
            caller = placed_here(Caller(Agent.objects.get(name=agent)), {"threadId": id})
            return call_tool(caller, name, arguments)

        return tool

    return start


@pytest.fixture
def remind(session):
    def remind(*where, **fields):
        fields = {"message": "Check the PR", "delay_seconds": 60} | fields
        return session(*where)("set_reminder", **fields)["reminder"]

    return remind


class Desk:
    """A person at a repository, with a real dispatcher and a stand-in for Claude Code."""

    def __init__(self, owner, clock, by_hand, repository, records):
        self.owner, self.clock, self.by_hand = owner, clock, by_hand
        self.repository, self.records = repository, records

    def add(self, task, folder=None, **fields):
        """Do what `wakeful add` does in that folder."""
        folder = folder or self.repository.path
        person = Caller(self.owner.principal, on_host=True, folder=folder)
        here = open_folder(person, {"directory": str(folder)})
        asked = {"conversation": here.id, "text": task, "cron": "0 2 * * *"} | fields
        return shown(create_schedule(person, {k: v for k, v in asked.items() if v is not None}))

    def start(self, *wakeups):
        self.clock.skip(seconds=5)
        for wakeup in wakeups:
            self.owner.steer(wakeup, "run")
        fire()
        self.by_hand.step()

    def run(self, wakeup):
        self.start(wakeup)
        return self.finish()

    def say(self, text, run, person=None):
        self.clock.skip(seconds=5)
        (person or self.owner).say(run["conversation"], text, thread=run["thread"])
        return self.finish()

    def finish(self):
        """Let all runs end, and return the latest."""
        self.by_hand.drain()
        return self.owner.get("executions")[0]

    def allow(self, run, allow="once"):
        answer = {"question": run["question"]["id"], "allow": allow}
        self.owner.post(f"executions/{run['id']}/answer", answer, 200)
        self.by_hand.drain()
        return self.owner.get(f"executions/{run['id']}")

    def seen_by(self, run):
        return json.loads((self.records / f"{run['id']}.seen").read_text())

    def speaks_in(self, session, words):
        with (self.records / f"projects/p/{session}.jsonl").open("a") as record:
            record.write(json.dumps({"said": words, "cwd": str(self.repository.path)}) + "\n")


@pytest.fixture
def desk(transactional_db, owner, coder, clock, by_hand, root, tmp_path, monkeypatch, settings):
    (records := tmp_path / "claude").joinpath("projects/p").mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(records))
    settings.WAKEFUL_WORKTREES, settings.WAKEFUL_HOME = tmp_path / "worktrees", tmp_path / "data"
    settings.WAKEFUL_HOME.mkdir()
    (program := tmp_path / "claude-stand-in").write_text(
        f"#!{sys.executable} -IS\n{Path(__file__).with_name('stand_in.py').read_text()}"
    )
    program.chmod(0o700)
    update_agent(coder.principal, {}, {"preset": "claude", "command": str(program)})
    return Desk(owner, clock, by_hand, Repository(root / "api"), records)
