import json
import re
import subprocess

import pytest

from tests.support.clients import eventually
from tests.support.sites import ROOT


@pytest.mark.parametrize("release", [None, "0.1.0"], ids=["new home", "migrated home"])
def test_first_steps_lead_to_a_timer_that_an_agent_answers(new_site, release):
    if release:
        new_site.restore(ROOT / f"tests/contract/homes/{release}.sql")
    new_site.serve()
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    # The suite's own environment is on the PATH already, and its server has a free port.
    steps = steps.replace(". .venv/bin/activate", "").replace("http://127.0.0.1:8000", new_site.url)
    shell = ["bash", "-euc", steps]
    done = subprocess.run(shell, env=new_site.env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert isinstance(json.loads(done.stdout[done.stdout.rindex("}[") + 1 :]), list)

    with new_site.http(new_site.run("key", "create", "owner")) as http:
        eventually(lambda: len(http.get("conversations/general/messages").json()) == 2)
        timer, answer = http.get("conversations/general/messages").json()
    assert timer["text"].startswith(f"[AGT timer {timer['wakeup']}] @echo Tea is ready")
    assert (timer["author"], answer["author"]) == ("owner", "echo")
    assert "Tea is ready" in answer["text"]
