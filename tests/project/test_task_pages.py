"""Each page's commands, typed into one shell in order."""

import re
import shutil
import subprocess
import textwrap

import pytest

from tests.support.sites import ROOT

# A page waits some seconds for an answer. On a busy machine that may not be enough.
SLEEP = """
answers=0
sleep() {
  answers=$((answers + 1))
  until [ "$(wakeful logs --json | grep -c succeeded)" = $answers ]; do command sleep 0.2; done
}
"""


def typed(site, page, setting=""):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    site.serve()
    shell = [
        "bash",
        "-euc",
        SLEEP + setting.format(site=site) + "".join(map(textwrap.dedent, blocks)),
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


def test_remind_each_user_of_your_product(new_site):
    new_site.env["PYTHONPATH"] = ROOT / "client"  # In place of the install, which needs a network.
    printed = typed(
        new_site, "products.md", "pip() {{ :; }}; export WAKEFUL_URL={site.url}; cd {site.folder}\n"
    )
    assert re.search(r"To user-42 {'chat': 7} .* Water the fern.*True", printed, re.DOTALL)
