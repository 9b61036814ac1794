from project.management import bridging
from project.management.base import as_command, command_group
from wakeful.bridges import setup
from wakeful.bridges.slack.service import MANIFEST, SERVER, SLACK, find_chat, identify

app = command_group("Sign the Slack app in, link people, and allow channels.")
Command = as_command(app)


@app.command()
def manifest() -> None:
    """Print the manifest that the Slack app is made from."""
    print(MANIFEST.read_text(), end="")


@app.command()
@bridging.takes_server(SERVER)
def login(server: str) -> None:
    """Sign the app in. Its two tokens are asked for, or read from a pipe, a line each."""
    tokens = [bridging.secret("Bot token (xoxb-…)"), bridging.secret("App-level token (xapp-…)")]
    setup.sign_in(SLACK, bot := setup.ask(identify(bridging.address(server), tokens)))
    print(f"Signed in as @{bot}. Next, for each person: wakeful slack link NAME")


bridging.add_link_and_allow(app, SLACK, find_chat, "!link")
bridging.add_run_and_logout(app, SLACK)
