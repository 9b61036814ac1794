"""A person or an agent says something."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from wakeful.api.inputs import Data, Input, Text
from wakeful.conversations import commands
from wakeful.conversations.callers import Caller
from wakeful.conversations.discussions import agent_post, end_discussion, lock_for
from wakeful.conversations.interventions import cancel_executions
from wakeful.conversations.mentions import read_mentions
from wakeful.conversations.models import Conversation, Message
from wakeful.conversations.posting import Post, notice, publish, wake
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, quote
from wakeful.timing.words import counted

STOP = "/stop"


class MessageInput(Input):
    text = Text(max_length=Message.LONGEST, help_text="`@name` mentions a member.")
    thread = Text(required=False, help_text="The id of a message to answer under.")


def send_message(caller: Caller, conversation: Conversation, data: Data) -> Message:
    message = post_message(caller, conversation, data)
    # After the commit: a command may have to ask a model.
    if awaits_answer(message):
        publish([commands.answer(caller, message)])
    return message


@transaction.atomic
def post_message(caller: Caller, conversation: Conversation, data: Data) -> Message:
    """Only a person's own message can be a command."""
    values = MessageInput.read(data)
    message = Message(
        conversation=conversation,
        thread_id=find_thread(conversation, values.get("thread")) or caller.thread_id,
        author=caller.principal,
        text=values["text"],
        origin=Message.CHAT,
        created_at=timezone.now(),
    )
    if caller.agent:
        lock_for([(conversation.id, message.text)])
        lineage = caller.acting_in.lineage if caller.acting_in else {}
        publish([agent_post(message, lineage | {"timezone": caller.zone_name})])
    elif message.text.lower() == STOP:
        message.origin = Message.COMMAND
        publish([Post(message), _stop(caller, message, message.created_at)])
    elif commands.is_command(message.text):
        message.origin = Message.COMMAND
        publish([Post(message)])
    else:
        publish([_person_post(caller, message)])
    return message


def awaits_answer(message: Message) -> bool:
    return message.origin == Message.COMMAND and message.text.lower() != STOP


def find_thread(conversation: Conversation, message_id: str | None) -> str | None:
    """The root of the thread that this message starts or is in."""
    if message_id is None:
        return None
    if message := conversation.messages.filter(pk=tidy_id(message_id)).first():
        return message.thread_id or message.id
    raise Invalid(f"There is no message {quote(message_id)} in this conversation.", "thread")


def _person_post(caller: Caller, message: Message) -> Post:
    roster, message.mentions = read_mentions(message.conversation_id, message.text)
    lineage = {"timezone": caller.zone_name, "requester_id": caller.principal.pk}
    executions = wake(roster.responders(message.mentions), message, **lineage)
    return Post(message, executions, settings.WAKEFUL_DISCUSSION_SECONDS)


def _stop(caller: Caller, message: Message, now: datetime) -> Post:
    conversation = Conversation.objects.lock(message.conversation_id)
    count = cancel_executions(conversation.executions.all(), f"{caller.principal} stopped it.", now)
    end_discussion(conversation, now)
    text = f"The discussion is over, with {counted(count, 'execution')} stopped. Timers are kept."
    return notice(conversation.id, message.thread_id, text, now)
