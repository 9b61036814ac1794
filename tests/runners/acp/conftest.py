import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def playing(tmp_path):
    """Gives the command of a stand-in that plays this script."""

    def playing(**script):
        script = {f"session/{n}" if n in ("prompt", "load") else n: v for n, v in script.items()}
        (file := tmp_path / "script.json").write_text(json.dumps(script))
        return sys.executable, "-IS", str(Path(__file__).with_name("stand_in.py")), str(file)

    return playing
