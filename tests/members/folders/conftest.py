import pytest

from wakeful.accounts.models import Agent
from wakeful.auth.callers import Caller
from wakeful.members.agents import update_agent
from wakeful.members.folders import placed_here
from wakeful.tools.calls import call_tool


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
    """Makes the tools of `wakeful mcp`, as a session in that folder has them."""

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
