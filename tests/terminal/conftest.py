import io
import os
import sys
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from django import test

from wakeful.host import grant_access
from wakeful.members.agents import update_agent
from wakeful.terminal import app, finding, output, server
from wakeful.terminal.commands import looking, setting

KEPT_FOR_ONE_COMMAND = (
    *(output.console, looking._called),
    *(finding.conversations, finding._own_agent, finding._repository_of),
)


class Printed(NamedTuple):
    out: str
    err: str


@pytest.fixture
def shell(clock, owner, settings, tmp_path, monkeypatch, capsys):
    """Runs an everyday command on the host, at 80 columns. Its requests skip only the socket."""

    def send(request):
        response = test.Client().generic(
            *(request.method, request.selector, request.data or b"", "application/json"),
            headers=dict(request.header_items()),
        )
        return response.status_code, response.content, response.headers.get("Link", "")

    def run(*arguments, status=0, stdin=b""):
        for each in KEPT_FOR_ONE_COMMAND:
            each.cache_clear()
        monkeypatch.setattr(sys, "argv", ["wakeful", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit:
            app.run(app.Program({}), sys.argv[1:])
        printed = Printed(*capsys.readouterr())
        assert exit.value.code == status, printed
        return printed

    (home := tmp_path / "data").mkdir()
    settings.WAKEFUL_HOME = home
    grant_access(home, "http://127.0.0.1:9", "http://127.0.0.1:9")
    monkeypatch.setattr(os, "environ", os.environ | {"WAKEFUL_HOME": str(home), "COLUMNS": "80"})
    monkeypatch.setattr(server, "_send", send)
    for module in (looking, setting):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=lambda seconds: run.meanwhile()))
    return run


@pytest.fixture
def folders(agent, tmp_path):
    """A coding agent's root, which holds `api` and `web`."""
    for name in ("api", "web"):
        (tmp_path / "code" / name).mkdir(parents=True)
    update_agent(agent("coder", "true", "claude").principal, {}, {"roots": [f"{tmp_path}/code"]})
    return tmp_path / "code"
