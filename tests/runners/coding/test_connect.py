"""`wakeful connect`, with the real programs' own lists of servers."""

import tomllib

import pytest

from tests.runners.coding.laptop import Laptop


@pytest.fixture
def laptop(node_modules, migrated_home, tmp_path):
    with Laptop(tmp_path, node_modules, migrated_home) as laptop:
        yield laptop


@pytest.mark.parametrize(
    ("program", "scope", "file"),
    [("claude", ["--scope", "user"], ".claude.json"), ("codex", [], ".codex/config.toml")],
)
def test_it_is_repeated_checked_and_undone(laptop, program, scope, file):
    def doctor():
        return laptop.run("wakeful", "doctor", status=1)

    settings = laptop.home / file
    laptop.run(program, "mcp", "add", *scope, "other", "--", "true")
    assert f"Added the agent {program}" in laptop.run("wakeful", "connect", program.upper())
    assert "Folders:  Fine." in doctor()

    laptop.run(program, "mcp", "remove", *scope, "wakeful")
    assert f"Run: wakeful connect {program}" in doctor()
    assert f"Kept the agent {program}" in laptop.run("wakeful", "connect", program)
    assert settings.read_text().count("--principal") == 1

    assert "Removed the agent" in laptop.run("wakeful", "connect", program, "--remove")
    assert ("other" in settings.read_text(), "wakeful" in settings.read_text()) == (True, False)
    assert list(laptop.home.glob(f".{program}/**/*wakeful*")) == []


@pytest.mark.parametrize(("program", "key"), [("opencode", ""), ("gemini", "GEMINI_API_KEY")])
def test_plugin_of_an_acp_agent_is_checked_and_undone(laptop, program, key):
    laptop.env.pop(key, None)
    assert ("is not signed in" in laptop.run("wakeful", "connect", program)) == bool(key)
    (skill,) = laptop.home.glob(f"**/*{program}/**/skills/wakeful/SKILL.md")
    skill.write_text("Old")
    assert f"Run: wakeful connect {program}" in laptop.run("wakeful", "doctor", status=1)
    assert "Removed the agent" in laptop.run("wakeful", "connect", program, "--remove")
    assert list(laptop.home.glob(f"**/*{program}/**/*wakeful*")) == []


def test_repeat_keeps_what_codex_was_told_to_approve(laptop):
    laptop.run("wakeful", "connect", "codex")
    with (settings := laptop.home / ".codex/config.toml").open("a") as file:
        file.write('\n[mcp_servers.wakeful.tools.set_reminder]\napproval_mode = "approve"\n')
    laptop.run("wakeful", "connect", "codex")
    entry = tomllib.loads(settings.read_text())["mcp_servers"]["wakeful"]
    assert entry["tools"] == {"set_reminder": {"approval_mode": "approve"}}
    assert (entry["required"], list(entry["env"])) == (True, ["WAKEFUL_HOME"])
