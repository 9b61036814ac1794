"""The `wakeful` command. It hands over to an everyday command, or to one of the host."""

import sys
from collections.abc import Collection

ON_THE_HOST = {
    "Run Wakeful": {
        "serve": ("serve.serve", "Run the web server and the cluster."),
        "service": ("running.service_commands", "Start Wakeful at login and after a crash."),
        "connect": ("coding.connect", "Let a coding agent be woken in its folder and session."),
        "doctor": ("upkeep.doctor", "Look for what would keep an agent from being woken."),
        "why": ("upkeep.why", "Say why a wake-up did or didn't fire."),
        "attach": ("coding.attach", "Stop a coding agent's run, and open its session here."),
        "backup": ("upkeep.backup", "Back up the data folder, even while Wakeful runs."),
        "restore": ("upkeep.restore_home", "Restore the data folder from a backup."),
        "move-to": ("upkeep.move_to", "Move the data from SQLite to PostgreSQL."),
        "worker": ("running.worker", "Run the cluster alone."),
        "celery": ("running.celery", "Run Celery's beat or worker."),
    },
    "Manage it, on its host": {
        "agent": ("agents.agent_commands", "Add, change, list and remove agents."),
        "user": ("people.user_commands", "Add, list and remove people."),
        "team": ("agents.team_commands", "Add, change, list and remove teams."),
        "model": ("agents.model_commands", "Add, change, list and remove model aliases."),
        "key": ("people.key_commands", "Create, list and revoke bearer keys."),
        "channel": ("integrations.channel_commands", "Manage the places that alerts go to."),
        "source": ("integrations.source_commands", "Manage the services that send events."),
        "precheck": (
            "integrations.precheck_commands",
            "Manage the checks of wake-ups.",
        ),
        "tool": ("tools.tool_commands", "List and call the tools that agents use."),
        "mcp": ("mcp.mcp", "Serve those tools over standard input and output."),
    },
    "Bring it to a chat service": {
        "telegram": ("chats.telegram_commands", "Sign the bot in, link people, and allow groups."),
        "slack": ("chats.slack_commands", "Sign the app in, link people, and allow channels."),
        "matrix": ("chats.matrix_commands", "Sign the bot in, and link people."),
    },
}
"""Each command's path under `project.commands`, and the summary that `wakeful --help` shows."""


def main() -> None:
    """Run the command that was typed, importing only what that command needs.

    Django takes half a second to load, and a server would keep the everyday commands in memory.
    """
    match sys.argv[1:]:
        case [] | ["help"]:  # A shell that asks for completions gives no arguments.
            sys.argv[1:] = ["--help"]
        case ["help", name] if not name.startswith("-"):
            sys.argv[1:] = [name, "--help"]
    first = sys.argv[1]
    everyday: Collection[str] = ()
    if first in ("--version", "version"):
        from importlib.metadata import version

        return print(version("wakeful"))
    if first != "qcluster" and not any(first in group for group in ON_THE_HOST.values()):
        from wakeful.terminal import app

        everyday = app.COMMANDS
        if first in (*everyday, "--help", "-h"):
            app.run(app.Program(ON_THE_HOST), sys.argv[1:])
    from project.commands.main import manage

    return manage(everyday)
