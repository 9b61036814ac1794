"""A command agent for a loop: it runs its arguments, and is done once they succeed.

wakeful agent add ci --command "python3 examples/until.py gh pr checks"
"""

import subprocess
import sys

has_succeeded = subprocess.run(sys.argv[1:], capture_output=True).returncode == 0
print("It is green.\nDONE" if has_succeeded else "Still red.")
