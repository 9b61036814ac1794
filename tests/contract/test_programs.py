"""A script that was written for a release runs unchanged."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sites import ROOT

SCRIPTS = sorted(Path(__file__).with_name("programs").glob("*.sh"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_of_a_release(new_site, script):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    new_site.serve()
    env = new_site.env | {"URL": new_site.url, "N": ""}
    done = subprocess.run(["bash", script], env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
