"""The chat commands for the lead, and for oneself."""

from wakeful.accounts.people import update_profile
from wakeful.api.inputs import tidy_name
from wakeful.chat_commands import Typed, command
from wakeful.conversations.mentions import announce_mentions, check_members
from wakeful.conversations.rosters import roster_of
from wakeful.members.membership import update_conversation


@command("!lead [NAME|none]", topic="you")
def lead(typed: Typed) -> str:
    """Says which agent answers here when nobody is mentioned."""
    here, name = typed.message.conversation, tidy_name(typed.rest.strip("`"))
    if name == "none":
        here = update_conversation(typed.caller, here, {"lead": None})
    elif name:
        announce_mentions(typed.caller.principal, here, "", [name])
        check_members([name], roster_of(here.id))
        here = update_conversation(typed.caller, here, {"lead": name})
    return f"{here.lead or 'No agent'} answers here when nobody is mentioned."


@command("!timezone [ZONE]", topic="you")
def zone(typed: Typed) -> str:
    """Sets the zone of your times, such as Europe/Berlin."""
    person = typed.caller.principal
    if typed.rest:
        update_profile(person, {"timezone": typed.rest.strip("`")})
    return f"The times of {person} are in {person.zone_name}. What is set already keeps its zone."
