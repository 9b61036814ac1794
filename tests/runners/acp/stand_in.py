"""An ACP agent that plays the script in the file that it is given, and notes what it is sent."""

import json
import sys
import time
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
MODES = {"currentModeId": "yolo", "availableModes": [{"id": "yolo"}, {"id": "default"}]}
KINDS = "allow_always", "allow_once", "reject_once"
RESULTS = {
    "initialize": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
    "session/new": {"sessionId": "new", "modes": MODES},
    "session/load": {"modes": MODES},
    "session/prompt": {"stopReason": "end_turn"},
} | script.get("results", {})


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    if not (line := sys.stdin.readline()):
        time.sleep(script.get("lingers", 0))
        sys.exit()
    with Path(sys.argv[1]).with_name("sent").open("a") as sent:
        sent.write(line)
    return json.loads(line)


while request := receive():
    method, session = request.get("method"), request.get("params", {}).get("sessionId")
    for step in script.get(method, ()):
        if "toolCall" in step:
            options = [{"optionId": kind, "kind": kind} for kind in step.pop("kinds", KINDS)]
            send(id="p", method="session/request_permission", params=step | {"options": options})
            while receive().get("id") != "p":
                pass
        elif "stderr" in step:
            print(step["stderr"], file=sys.stderr, flush=True), time.sleep(60)
        else:
            for _ in range(step.pop("times", 1)):
                send(method="session/update", params={"sessionId": session, "update": step})
    if error := script.get("errors", {}).get(method):
        send(id=request["id"], error=error)
    elif "id" in request:
        send(id=request["id"], result=RESULTS.get(method, {}))
