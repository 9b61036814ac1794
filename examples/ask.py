"""A command agent that asks a person before it acts. It is run again once they have answered.

wakeful agent add cook --command "python3 examples/ask.py"
"""

import json
import os
import sys
from urllib.request import Request, urlopen

_, is_answered, rest = sys.stdin.read().partition("\n## The answer to your question\n")
if is_answered:
    answer = json.loads(rest.splitlines()[0])
    print(f"Here is your tea, with {answer['text'] or 'nothing'}.")
else:
    tool = {"name": "ask_person", "arguments": {"question": "Milk or lemon?"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
    headers = {
        "Authorization": f"Bearer {os.environ['WAKEFUL_TOKEN']}",
        "Content-Type": "application/json",
        "Accept": "application/json",
    }
    urlopen(Request(f"{os.environ['WAKEFUL_URL']}/mcp", json.dumps(call).encode(), headers))
