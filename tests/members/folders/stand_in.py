"""A fake Claude Code, which records each session and runs the code spans in its task.

It first asks for permission if a span follows "may I".
"""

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

prompt = json.loads(input())["message"]["content"]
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
printed = ""
for asks, command in re.findall("(may I )?`(.*?)`", task.partition("\n")[0]):
    if asks:
        request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": command}}
        print(
            json.dumps({"type": "control_request", "request_id": 1, "request": request}), flush=True
        )
        decision = json.loads(input())["response"]["response"]
        if decision["behavior"] != "allow":
            printed = "Not allowed"
            break
    call = {"type": "tool_use", "name": "Bash", "id": "1", "input": {"command": command}}
    print(json.dumps({"type": "assistant", "message": {"content": [call]}}), flush=True)
    printed = subprocess.getoutput(command)
print(json.dumps({"type": "result", "session_id": session, "result": printed or "Done"}))
