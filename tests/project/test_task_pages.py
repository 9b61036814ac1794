"""Each page's commands, typed into one shell in order."""

import re
import shutil
import subprocess
import textwrap

import pytest

from tests.support.sites import ROOT, free_port

# A page waits some seconds for an answer. On a busy machine that may not be enough.
SLEEP = """
answers=${answers:-0}
sleep() {
  answers=$((answers + 1))
  python3 - $answers <<'WAIT'
import os, sqlite3, sys, time
database = sqlite3.connect(os.environ["WAKEFUL_HOME"] + "/wakeful.sqlite3")
answers = "SELECT count(*) FROM conversations_execution WHERE status = 'succeeded'"
unsent = "SELECT count(*) FROM notifications_notification WHERE sent_at IS NULL"
is_done = f"SELECT ({answers}) >= {sys.argv[1]} AND NOT ({unsent})"
while not database.execute(is_done).fetchone()[0]:
    time.sleep(0.1)
WAIT
}
"""


def typed(site, page, setting=""):
    text = (ROOT / "docs" / page).read_text().replace("8099", str(free_port()))
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    site.serve()
    shell = [
        "bash",
        "-euc",
        setting.format(site=site) + SLEEP + "".join(map(textwrap.dedent, blocks)),
    ]
    done = subprocess.run(
        shell, env=site.env, cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_look_into_every_failed_build(new_site):
    if not (shutil.which("curl") and shutil.which("openssl")):
        pytest.skip("needs curl and openssl")
    printed = typed(new_site, "failed-builds.md")
    assert re.search("Awake! You said: .* find out why this build failed", printed)


def test_keep_checking_until_it_is_green(new_site):
    printed = typed(new_site, "until-green.md")
    assert re.search(r"green .* @ci .*Still red.*It is green.*done", printed, re.DOTALL)
    assert "green" not in new_site.run("ls")


def test_run_checks_unattended(new_site):
    printed = typed(new_site, "unattended.md")
    assert re.findall(r"^\[(\w+)\] '(?:.*?)': '(.*?)[.\\]", printed, re.MULTILINE) == [
        ("info", "This is a test"),
        ("warning", "/var is 97% full"),
        ("success", "It has nothing to report any more"),
    ]
    assert re.search(
        r"open finding:\s+disks.*/var is 97%.*disks +3 +0 +0 +0 +unknown.*handed on",
        printed,
        re.DOTALL,
    )


def test_remind_each_user_of_your_product(new_site):
    new_site.env["PYTHONPATH"] = ROOT / "client"  # In place of the install, which needs a network.
    printed = typed(
        new_site, "products.md", "pip() {{ :; }}; export WAKEFUL_URL={site.url}; cd {site.folder}\n"
    )
    assert re.search(r"09:00.*Tokyo.*To user-42 {'chat': 7} Water the fern.*True", printed, re.S)


def test_wake_your_own_agent(new_site):
    printed = typed(new_site, "own-agent.md", "answers=1\n")
    assert re.search("I will look again at .*rem_.*Woken by reminder", printed, re.DOTALL)


def test_keep_schedules_in_a_file(new_site):
    printed = typed(new_site, "files.md")
    assert re.search(r"2 to create.*2 created\..*1 changed, 1 pruned\.", printed, re.DOTALL)
    assert "stand-up" not in printed.rpartition("1 pruned.")[2]


def test_find_out_why_nothing_happened(new_site):
    printed = typed(new_site, "troubleshooting.md")
    assert re.search("queue .* !.*In its way:.*autonomy.*Awake!.*Fine", printed, re.DOTALL)


def test_back_up(new_site):
    new_site.run("agent", "add", "kept")
    printed = typed(new_site, "upgrading.md", "HOME={site.folder}\n")
    assert re.search("wakeful-.*.tar.gz.*Everything is paused.*kept", printed, re.DOTALL)
