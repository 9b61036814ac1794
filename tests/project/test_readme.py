import re
import shlex
import subprocess
from functools import partial

import pytest

from tests.support.clients import eventually
from tests.support.sites import ROOT


@pytest.mark.parametrize("release", [None, "mid-flight/0.2.0"])
def test_first_steps_lead_to_an_agents_answer(empty_site, release):
    if release:
        empty_site.restore(ROOT / f"tests/contract/homes/{release}.sql")
    empty_site.serve()
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    steps = steps.replace(". .venv/bin/activate", "")  # The suite's own is on the PATH already.
    shell = ["bash", "-euc", steps]
    done = subprocess.run(shell, env=empty_site.env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"sch_\w+ +backups .* @echo check", done.stdout)
    # On a busy machine the answer may come after the steps have ended.
    eventually(lambda: re.search("Awake! You said: .* Tea is ready", empty_site.run("logs")))


def test_agent_asks_and_is_answered_after_a_restart(new_site):
    server = new_site.serve()
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[2]
    for step in steps.splitlines():
        command, _, shown = step.rpartition("; ")[2].partition("    # ")
        run = partial(new_site.run, *shlex.split(command)[1:])
        eventually(lambda run=run, shown=shown: shown in run())
        if shown.endswith("?"):
            server.kill_all()
            new_site.serve()
    assert "succeeded" in new_site.run("logs", "tea")
