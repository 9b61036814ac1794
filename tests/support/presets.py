"""A small program stands in for Claude Code and Codex. It notes how it was called."""

import json
import sys

STAND_IN = """
import json, os, pathlib, sys
files = [pathlib.Path(word).read_text() for word in sys.argv[2:] if word.endswith(".json")]
seen = {"args": sys.argv[2:], "env": dict(os.environ), "files": files, "sent": []}
for line in sys.stdin:
    seen["sent"].append(sent := json.loads(line))
    if "id" in sent:
        print(json.dumps({"id": sent["id"], "result": {"thread": {"id": "one"}}}), flush=True)
    if sent.get("type") == "user" or sent.get("method") == "turn/start":
        break
pathlib.Path("seen").write_text(json.dumps(seen))
if pathlib.Path("more").exists():
    os.replace("more", next(pathlib.Path().glob("sessions/**/*.jsonl")))
print(sys.argv[1])
"""


def printing(events, folder):
    """Give the command of a stand-in that prints these events once it has its task."""
    (script := folder / "stand_in.py").write_text(STAND_IN)
    return sys.executable, "-IS", str(script), "\n".join(map(json.dumps, events))
