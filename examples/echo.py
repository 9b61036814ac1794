"""The smallest command agent: the prompt comes on standard input, and what it prints is posted.

wakeful agent add echo --command "python3 examples/echo.py"
"""

import sys

prompt = sys.stdin.read()
message = prompt.partition("\n## Message\n")[2].strip()
print(f"Awake! You said: {message}")
