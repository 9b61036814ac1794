"""Acts as Claude Code: it keeps a record of each session, and runs a task's code span."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

home, arguments = Path(os.environ["CLAUDE_CONFIG_DIR"]), sys.argv[1:]
if arguments[0] == "agents":
    print(json.dumps([{"sessionId": each.stem} for each in home.glob("*.open")]))
    sys.exit()

prompt = sys.stdin.read()
resumed = arguments[arguments.index("--resume") + 1] if "--resume" in arguments else None
session = resumed if resumed and "--fork-session" not in arguments else uuid.uuid4().hex
earlier = (home / f"projects/p/{resumed}.jsonl").read_text() if resumed else ""
task = prompt.rpartition("## Message\n")[2]
cost = {"type": "cost-state", "totalCostUSD": 0.25, "modelUsage": {}}
lines = "".join(json.dumps(each) + "\n" for each in ({"said": task}, cost))
(home / f"projects/p/{session}.jsonl").write_text(earlier + lines)
seen = {"arguments": arguments, "prompt": prompt, "earlier": earlier, "env": dict(os.environ)}
(home / f"{re.search('^id: (.*)', prompt, re.MULTILINE)[1]}.seen").write_text(json.dumps(seen))

print(json.dumps({"type": "assistant", "session_id": session}), flush=True)
command = re.search("`(.*?)`", task.partition("\n")[0])
printed = subprocess.getoutput(command[1]) if command else ""
print(json.dumps({"type": "result", "session_id": session, "result": printed or "Done"}))
