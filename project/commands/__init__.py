"""The commands that work on the host's data, and so load Django. `project/cli.py` lists them."""
