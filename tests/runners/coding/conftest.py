import json
import os
import re
import shutil
from itertools import count

import pytest

from tests.runners.coding.laptop import CurlClient, Laptop
from tests.runners.coding.scripted_model import Say, Tool
from tests.support.clients import eventually
from tests.support.repositories import Repository
from wakeful.runners.table import PRESETS

ONE_TURN = {
    "claude": ("claude", "-p", "--output-format", "json", "--allowedTools", "mcp__wakeful"),
    "codex": ("codex", "exec", "--json", "--skip-git-repo-check", "-"),
    "opencode": ("opencode", "run", "--format", "json"),
    "gemini": ("gemini", "--output-format", "json", "--allowed-tools", "mcp_wakeful_set_reminder"),
}


class Developer:
    """Has connected one program, and left Wakeful running."""

    def __init__(self, laptop, program):
        self.laptop, self.model, self.program = laptop, laptop.model, program
        self.numbers, self.speaks_acp = count(), program in ("opencode", "gemini")
        laptop.run("wakeful", "connect", program)
        laptop.serve()
        self.api = CurlClient(laptop, "owner")

    def repository(self):
        return self.laptop.repository(f"repo {next(self.numbers)}")

    def git_repository(self):
        return Repository(self.repository())

    def wakeful(self, *arguments, cwd):
        return json.loads(self.laptop.run("wakeful", *arguments, "--json", cwd=cwd))

    def asks_for(self, message, folder, flags=(), **fields):
        """A session sets a reminder, and ends. Gives the reminder and the session's id."""
        fields = {"message": message, "delay_seconds": 3600} | fields
        prompt = f"In {folder.name}, please remind me"
        self.model.on(prompt, Tool("set_reminder", fields), Say(f"Promised in {folder.name}"))
        program, *arguments = ONE_TURN[self.program]
        for _ in range(4):  # On a busy machine, Claude Code begins before its MCP servers have.
            output = self.laptop.run(program, *flags, *arguments, cwd=folder, text=prompt)
            reminders = self.api.get(f"agents/{self.program}/reminders?status=all")
            if found := [each for each in reminders if each["message"] == message]:
                break
        (reminder,) = found
        return reminder, re.search(r'"(?:session_id|thread_id|sessionID)": ?"(.+?)"', output)[1]

    def opens(self, session, folder, until="Promised"):
        self.laptop.skip_first_questions(folder)
        return self.laptop.terminal(
            *PRESETS[self.program].resume_words, session, cwd=folder, until=until
        )

    def runs_in(self, reminder):
        """Oldest first."""
        return self.api.get(f"executions?conversation={reminder['conversation']}")[::-1]

    def ended(self, reminder, number=1):
        """Wait for a run to end, and refuse whatever it asks for meanwhile."""

        def look():
            for run in (runs := self.runs_in(reminder)):
                if run["question"]:
                    refusal = {"question": run["question"]["id"], "allow": "no"}
                    self.api.post(f"executions/{run['id']}/answer", refusal, 200)
            return [run for run in runs if run["finished_at"]][number - 1 :]

        return eventually(look)[0]

    def woken_by(self, reminder):
        self.api.steer(reminder, "run")
        return self.ended(reminder)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `--dist loadgroup`, each program's laptop is then set up only once."""
    for item in items:
        if "developer" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.callspec.params["developer"]))


@pytest.fixture(scope="session")
def node_modules():
    if not (folder := os.environ.get("CODING_AGENTS")):
        pytest.skip("needs the coding agents: set CODING_AGENTS to their node_modules")
    assert shutil.which("unshare"), "The programs are only run in a network namespace."
    return folder


@pytest.fixture(scope="session", params=ONE_TURN)
def developer(request, node_modules, migrated_home, tmp_path_factory):
    with Laptop(tmp_path_factory.mktemp("laptop"), node_modules, migrated_home) as laptop:
        yield Developer(laptop, request.param)
