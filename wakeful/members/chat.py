"""Posting a chat message, and the commands `/stop`, `!lead` and `!timezone`."""

from datetime import datetime
from difflib import get_close_matches

from django.conf import settings
from django.db import transaction

from wakeful import chat_commands as commands
from wakeful.accounts.principals import update_profile
from wakeful.api.inputs import Data, Input, Text, tidy_name
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.chat_commands import Typed, command
from wakeful.conversations.mentions import (
    agent_posts,
    announce_mentions,
    check_members,
    end_discussions,
    lock_for,
    names_in,
    read_mentions,
)
from wakeful.conversations.models import Conversation, Execution, Message, ThreadSession
from wakeful.conversations.posting import Post, notice, publish, wake
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import roster_of
from wakeful.conversations.threads import agent_in, find_thread, is_for_a_job, note_said
from wakeful.db import clock
from wakeful.members.membership import update_conversation
from wakeful.runs.control import cancel_all
from wakeful.wakeups.firing import followers
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.words import counted

STOP = "/stop"


class MessageInput(Input):
    text = Text(max_length=Message.LONGEST, help_text="The message. `@name` mentions a member.")
    thread = Text(required=False, help_text="The id of a message, to reply in its thread.")


def send_message(caller: Caller, conversation: Conversation, data: Data) -> Message:
    message = post_message(caller, conversation, data)
    # A command runs after the commit, since it may have to ask a model.
    if awaits_answer(message):
        publish([commands.answer(caller, message)])
    return message


@transaction.atomic
def post_message(
    caller: Caller, conversation: Conversation, data: Data, to: str | None = None
) -> Message:
    """Post a message or a person's command. The agent `to` answers if nobody is mentioned."""
    caller.require(rights.SAY)
    values = MessageInput.read(data)
    if conversation.key:  # Lock it, so that the user can't be erased meanwhile.
        lock_conversation(conversation.id)
    message = Message(
        conversation=conversation,
        thread_id=find_thread(conversation, values.get("thread")) or caller.open_thread(),
        author=caller.principal,
        origin=Message.CHAT,
        created_at=clock.now(),
    )
    message.set_text(values["text"])
    if caller.agent:
        lock_for([(conversation.id, message.text)])
        lineage = caller.acting_in.lineage if caller.acting_in else {}
        lineage |= {"timezone": caller.zone_name, "allowed_tools": caller.allowed_tools}
        lineage["from_outside"] = caller.from_outside
        _say(*agent_posts([(message, lineage)], message.created_at))
    elif message.text.lower() == STOP:
        message.origin = Message.COMMAND
        publish([Post(message), _stop(caller, message, message.created_at)])
    elif commands.is_command(message.text):
        message.origin = Message.COMMAND
        publish([Post(message)])
    elif hint := _misspelt_name(message):
        publish(
            [Post(message), notice(conversation.id, message.thread_id, hint, message.created_at)]
        )
    else:
        _say(_person_post(caller, message, to))
    return message


def awaits_answer(message: Message) -> bool:
    return message.origin == Message.COMMAND and message.text.lower() != STOP


def _misspelt_name(message: Message) -> str:
    """Return a hint for a misspelt mention, which would silently wake the lead or nobody."""
    names = names_in(message.text)
    if not names or message.conversation.key:
        return ""
    roster, mentions = read_mentions(message.conversation_id, message.text)
    close = [] if mentions else get_close_matches(names[0], roster.names, n=1, cutoff=0.75)
    if not close:
        return ""
    return f"Nobody here is called `@{names[0]}`, so nobody was woken. Did you mean `@{close[0]}`?"


def _say(post: Post) -> None:
    """Post the message, and end the wake-ups that waited for such a reply."""
    waiting = followers.lock_awaiting(post.message.conversation_id)
    publish([post])
    note_said([] if post.message.conversation.key else [post.message])
    followers.end_answered(waiting, [post.message], post.message.created_at)


def _person_post(caller: Caller, message: Message, to: str | None) -> Post:
    roster, message.mentions = read_mentions(message.conversation_id, message.text)
    lineage = {"timezone": caller.zone_name, "requester_id": caller.principal.pk}
    in_session = message.conversation.directory and agent_in(
        message.conversation_id, message.thread_id
    )
    asked = message.mentions or [name for name in (in_session, to) if name][:1]
    executions = wake(roster.responders(asked), message, **lineage)
    if message.conversation.directory and is_for_a_job(message.thread_id):
        _as_part_of_its_job(caller, message, executions)
    return Post(message, executions, settings.WAKEFUL_DISCUSSION_SECONDS)


def _as_part_of_its_job(caller: Caller, message: Message, runs: list[Execution]) -> None:
    """Run a reply in a job's thread where the job runs. An operator's gets its permissions too."""
    jobs = Wakeup.objects.filter(conversation=message.conversation_id, thread_id=message.thread_id)
    if job := jobs.order_by("created_at").first():
        own = ThreadSession.objects.filter(thread=message.thread_id, is_for_a_job=True)
        for run in runs:
            run.origin, run.worktree = job.origin, job.worktree
            if caller.is_operator and own.filter(agent=run.agent_id).exists():
                run.allow, run.pass_env = job.allow, job.pass_env


def _stop(caller: Caller, message: Message, now: datetime) -> Post:
    conversation = lock_conversation(message.conversation_id)
    lock_unfinished([conversation])
    end_discussions([conversation], now)
    count = cancel_all(conversation.executions.all(), f"{caller.principal} stopped it.", now)
    text = f"The discussion is over, with {counted(count, 'execution')} stopped. Timers are kept."
    return notice(conversation.id, message.thread_id, text, now)


@command("!lead [NAME|none]", topic="you")
def lead(typed: Typed) -> str:
    """Shows or sets the agent that answers here when nobody is mentioned."""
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
    """Shows or sets your time zone, such as Europe/Berlin."""
    person = typed.caller.principal
    if typed.rest:
        update_profile(person, {"timezone": typed.rest.strip("`")})
    return f"The times of {person} are in {person.zone_name}. What is set already keeps its zone."
