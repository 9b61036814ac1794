"""The `wakeful` command. Those that work on the host's data are Django's management commands."""

import sys
from collections.abc import Collection

ON_THE_HOST = {
    "Run Wakeful": {
        "serve": "Run the web server and the cluster.",
        "service": "Start it at each login, and after a crash.",
        "connect": "Let a coding agent be woken in its folder and session.",
        "doctor": "Look for what would keep an agent from being woken.",
        "why": "Say why a wake-up did or didn't fire.",
        "attach": "Stop a coding agent's run, and open its session here.",
        "backup": "Save a SQLite home while it runs.",
        "restore": "Put a backup in the home's place.",
        "move-to": "Move a SQLite home to PostgreSQL.",
        "worker": "Run the cluster alone.",
        "celery": "Run Celery's beat or worker.",
    },
    "Manage it, on its host": {
        "agent": "Add, change, list and remove agents.",
        "user": "Add, list and remove people.",
        "team": "Add, change, list and remove teams.",
        "model": "Add, change, list and remove model aliases.",
        "key": "Create, list and revoke bearer keys.",
        "channel": "Add, test, list and remove the places that alerts go to.",
        "source": "Add, change, list and remove the services that send events.",
        "precheck": "Add, list and remove the tests that spare an agent a waking.",
        "tool": "List and call the tools that agents use.",
        "mcp": "Serve those tools over standard input and output.",
    },
    "Bring it to a chat service": {
        "telegram": "Sign the Telegram bot in, link people, and allow groups.",
        "slack": "Sign the Slack app in, link people, and allow channels.",
        "matrix": "Sign the Matrix bot in, and run its bridge.",
    },
}


def main() -> None:
    """Each branch imports what it needs: Django takes a second to load, and a cluster would keep
    the everyday commands in its memory.
    """
    first, *rest = sys.argv[1:] or ["--help"]  # A shell that asks for completions gives none.
    everyday: Collection[str] = ()
    if first in ("--version", "version"):
        from importlib.metadata import version

        return print(version("wakeful"))
    if first != "qcluster" and not any(first in group for group in ON_THE_HOST.values()):
        from wakeful.terminal import app

        if first == "help" and rest and rest[0] in app.COMMANDS:
            first, rest = rest[0], ["--help"]
        if first in (*(everyday := app.COMMANDS), "--help", "-h"):
            app.run(app.Program(ON_THE_HOST), [first, *rest])
    from project.management.main import manage

    return manage(everyday)
