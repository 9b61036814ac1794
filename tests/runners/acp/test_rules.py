"""What an ACP agent may do with no person's word."""

import pytest

from wakeful.runners.acp.calls import ToolCall
from wakeful.runners.acp.rules import Rules
from wakeful.runners.command import Access


@pytest.fixture
def judge(tmp_path):
    for name in ("repo/src", "repo/bare", "data", "theirs"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "repo/bare/HEAD").touch()
    (folder := tmp_path / "repo").joinpath("link").symlink_to(tmp_path / "data")

    def judge(*rules, folder=folder, **fields):
        access = Access(rules, data_folder=tmp_path / "data", left_alone=(tmp_path / "theirs",))
        known, call = Rules(access, folder), ToolCall(folder, fields)
        return "denied" if known.forbid(call) else "allowed" if known.allow(call) else "asked"

    return judge


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "cd src && git log --format='%s (%an)' 2>&1 | head -5",
        "ls src/*.py",
        'git commit -m "Fix a; and b"',
        "git status;npm test",
    ],
)
def test_plain_reading_and_named_commands_are_allowed(judge, command):
    assert judge("Bash(git commit:*)", "Bash(npm test)", kind="execute", title=command) == "allowed"


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "git commit-tree x", "npm test --watch", "git commit && git push"),
        *("git commit\ngit push", "git commit & git push", "git commit -m $(id)", "ls > out"),
        *('git commit -m "`id`"', "A=1 git commit", "git -c x=y commit", "ls &&", ""),
        *("cat /etc/hostname", "cat ~/x", "cat ../x", "cat link/key", "cat l*", "cat .*/x"),
        *("grep -f/etc/hostname x", "grep --file=../x y", "git log --output=x", "cd; cat x"),
        *("cd .. && ls", "cd - && ls", "git commit -F ../data/key", "git commit ../theirs/a"),
        *("cd no; cat ../data/key", "cd src | cat ../data/key", "ls; cd src; cat ../../x"),
        *("grep -nR key .", "ls */../*/../*", "cd bare && git status"),
        *("cat .env", "grep KEY src/prod.env", "git show HEAD:.env.local"),
    ],
)
def test_any_other_command_is_asked_for(judge, command):
    assert judge("Bash(git commit:*)", "Bash(npm test)", kind="execute", title=command) == "asked"


def test_search_is_asked_for_if_it_would_reach_an_env_file(judge, tmp_path):
    wide = ["grep -r KEY", "grep -rn KEY .", "grep KEY . --recursive", "grep -d recurse KEY ."]
    wide += ["grep -r -A 3 src", "grep -r 'a src'", "grep -ri KEY d*", "git diff --no-index src ."]
    narrow = ["grep -rn 'a key' src", "grep KEY README.md", "git log | grep -i fix"]

    def verdicts(commands):
        return {judge(kind="execute", title=each) for each in commands}

    (tmp_path / "repo/src/.env.example").touch()
    assert verdicts(wide) == {"allowed"}
    (tmp_path / "repo/deploy").mkdir(), (tmp_path / "repo/deploy/.env").touch()
    assert (verdicts(wide), verdicts(narrow)) == ({"asked"}, {"allowed"})
    assert judge(kind="search", locations=[{"path": "."}]) == "asked"
    assert judge("Bash(grep:*)", kind="execute", title="grep -r KEY") == "allowed"


def test_commands_folder_and_other_arguments_count(judge, tmp_path):
    for more in ({"workdir": ".."}, {"env": {"PATH": "."}}):
        assert judge(kind="execute", rawInput={"command": "ls"} | more) == "asked"
    stated = [{"content": {"text": "[in /etc] (Look)"}}]
    assert judge(kind="execute", title="ls", content=stated) == "asked"
    assert judge(kind="execute", title="grep -r key", folder=tmp_path) == "asked"


@pytest.mark.parametrize(
    ("kind", "path", "verdict"),
    [
        ("edit", "src/new.py", "allowed"),
        *(
            ("edit", each, "asked")
            for each in ("../x", ".git/config", "src/opencode.json", ".mcp.json")
        ),
        *(("edit", each, "denied") for each in ("link/key", "../theirs/a")),
        ("read", "../data/key", "denied"),
        *(("read", each, "asked") for each in ("../theirs/a", ".env")),
    ],
)
def test_edit_covers_only_its_own_folder(judge, kind, path, verdict):
    assert judge("edit", kind=kind, locations=[{"path": path}]) == verdict
    assert judge(kind=kind, locations=[{"path": path}]) != "allowed"


def test_reading_its_own_folder_needs_no_rule(judge):
    assert judge(kind="read", locations=[{"path": "src/a.py"}]) == "allowed"


def test_question_names_every_path_and_only_what_changes_in_a_long_file(tmp_path):
    lines = [str(n) for n in range(50_000)]
    old, new = "\n".join(lines), "\n".join([*lines[:100], "new", *lines[101:]])
    diff = {"type": "diff", "path": "a", "oldText": old, "newText": new}
    fields = {"kind": "edit", "content": [diff], "locations": [{"path": "a"}, {"path": "b"}]}
    detail = ToolCall(tmp_path, fields).question().detail
    assert f'paths: ["{tmp_path}/b"]' in detail
    assert detail.endswith("a, from line 98\n 97\n 98\n 99\n-100\n+new\n 101\n 102\n 103")
