from project.management import bridging
from project.management.base import as_command, command_group
from wakeful.bridges import setup
from wakeful.bridges.telegram.service import SERVER, TELEGRAM, find_chat, identify

app = command_group("Sign the Telegram bot in, link people, and allow groups.")
Command = as_command(app)


@app.command()
@bridging.takes_server(SERVER)
def login(server: str) -> None:
    """Sign the bot in. Its token is asked for, or read from a pipe."""
    bot = setup.ask(identify(bridging.address(server), bridging.secret("Bot token")))
    setup.sign_in(TELEGRAM, bot)
    print(f"Signed in as @{bot}. Next, for each person: wakeful telegram link NAME")


bridging.add_link_and_allow(app, TELEGRAM, find_chat, "/link")
bridging.add_run_and_logout(app, TELEGRAM)
