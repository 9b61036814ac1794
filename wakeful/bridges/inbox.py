"""Turns what people say in a room into messages and commands, processing each event once."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction

from wakeful import chat_commands as commands
from wakeful import language
from wakeful.accounts.models import Principal
from wakeful.accounts.principals import update_profile
from wakeful.auth.callers import Caller
from wakeful.bridges import outbox, people, relays, rooms
from wakeful.bridges.base import SERVICES, NoAnswer, Service, service_of
from wakeful.bridges.models import AllowedChat, Delivery, Event, LinkCode, Room
from wakeful.chat_commands import Typed, command, is_command
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation, Message
from wakeful.conversations.posting import Post, notice, publish
from wakeful.conversations.rosters import roster_of
from wakeful.db import clock
from wakeful.db.faults import is_outage
from wakeful.errors import Invalid, Refusal
from wakeful.members import membership
from wakeful.members.chat import STOP, awaits_answer, post_message
from wakeful.notifications.channels import remove_channel
from wakeful.notifications.models import Channel
from wakeful.runs import questions
from wakeful.timing import find_zone

logger = logging.getLogger(__name__)

SHORT_FORMS = {"!stop": STOP, "!start": "!help", "!list": "!list_schedules"}
BARE_COMMAND = re.compile(r"help|list|why|done|snooze(?: \S+)?", re.IGNORECASE)
COMMAND_WITH_ID = re.compile(r"[a-z_]+ `?(?:sch|tmr|rem)_\w+\b.*", re.IGNORECASE | re.DOTALL)
REMIND = re.compile(r"(?:(?:please|can you|could you),? )*(?:remind|ping|wake) (?:me|us)\b", re.I)
STARTS_WITH_A_TIME = re.compile(
    r"(?:every|each|(?:hour|dai|week|month)ly|weekdays|tomorrow|tonight|next|in|at|on)\b[^?]*\Z",
    re.IGNORECASE,
)

INTERRUPTED = "Wakeful stopped while it ran that command. See whether it took effect."
BROKEN = "Wakeful failed on that message, and may not have acted on it. Its log has the cause."
NO_TEXT = "Only text is read here."
EDITED = "An edit is not read, so nothing has changed. Send it as a new message."
LATE = timedelta(seconds=5)
"""A message older than this counts as read late. A smaller delay may be only clock skew."""


def as_command(text: str) -> str:
    """Expand a short command, and strip the backticks from one copied out of the bot's help."""
    found = re.fullmatch(r"`(![^`]+)`", text)
    text = found[1] if found else text
    return SHORT_FORMS.get(text.lower(), text)


def from_plain_words(text: str, caller: Caller, *, has_a_listener: bool, is_a_reply: bool) -> str:
    """Turn plain words in a private chat into a command, since the `!` is optional there.

    If an agent is listening, text that is not clearly a command is left for the agent.
    """
    if is_command(text) or text.lower() == STOP:
        return text
    if COMMAND_WITH_ID.fullmatch(text) and is_command(f"!{text}"):
        return f"!{text}"
    if not has_a_listener and BARE_COMMAND.fullmatch(word := text.rstrip(".!")):
        return as_command(f"!{word}")
    if is_a_reply:
        return text
    looks_like_a_request = REMIND.match(text) or STARTS_WITH_A_TIME.match(text)
    if not has_a_listener or (looks_like_a_request and _parses_as_a_request(text, caller)):
        return f"!schedule {text}"
    return text


def _parses_as_a_request(text: str, caller: Caller) -> bool:
    try:
        return bool(language.read_request(text, find_zone(caller.zone_name), clock.now()))
    except Invalid:
        return False


@command("!notices on|off", topic="you")
def notices(typed: Typed) -> str:
    """Turns your personal notices on or off. Use it in your private chat with the bot."""
    person, here = typed.caller.principal, typed.message.conversation_id
    service = service_of(here)
    if not (service and Room.objects.filter(pk=here, person=person).exists()):
        raise Invalid("Say that in your private chat with the bot.")
    word = typed.rest.lower()
    if word not in ("on", "off"):
        raise Invalid("Say `!notices on` or `!notices off`.")
    channel, _ = Channel.objects.get_or_create(person=person, url=f"{service.channel_scheme}:")
    if word == "off":
        remove_channel(channel)
    return f"Your own notices {'come' if word == 'on' else 'no longer come'} here."


@dataclass(frozen=True)
class Said:
    """An incoming chat message, in the form that all services share."""

    room_id: str
    event_id: str
    sender: str
    text: str
    root: str | None = None
    """The id of the first event in the message's thread."""
    replies_to: str | None = None
    sent_at: datetime | None = None
    is_private: bool = False
    is_addressed: bool = False
    """True if the message is explicitly addressed to the bot."""
    fault: str = ""
    """Why the message can't be read, in words for its sender."""
    room_name: str = ""
    zone: str = ""

    @property
    def is_for_us(self) -> bool:
        return self.is_private or self.is_addressed or commands.is_command(as_command(self.text))


def unread(said: Said, fault: str) -> Said | None:
    """Mark a message as unreadable so its sender is told. Return None if it is not for the bot."""
    return replace(said, fault=fault) if said.is_for_us else None


def take(service: Service, said: Said) -> str | None:
    """Process a message. Return any reply for its sender that belongs in no conversation.

    An unknown sender gets no reply, unless they send a link code.
    """
    if seen := _event(said.room_id, said.event_id):
        if seen.is_running:  # The command may have run before a crash, and must not run twice.
            message = seen.message
            _answer(seen, _notice(message.conversation_id, message.thread_id, INTERRUPTED))
        return None
    try:
        if service.takes_codes and (code := people.code_in(service, said.text)):
            return _link(service, code, said)
        if person := people.person_of(service, said.sender):
            _take_from(person, service, said)
    except Refusal as refusal:
        return refusal.detail
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception(
            "Passed over", extra={"ids": {"room": said.room_id, "event": said.event_id}}
        )
        return BROKEN if said.is_for_us and people.person_of(service, said.sender) else None
    return None


@transaction.atomic
def take_departure(service: Service, room_id: str, event_id: str, user_id: str) -> None:
    """Process a user's leaving, once. A replay would end wake-ups set since they came back."""
    room = rooms.find(service, room_id)
    if room and (person := people.person_of(service, user_id)) and not _event(room_id, event_id):
        post = _notice(room.pk, None, f"{person} has left the room.")
        publish([post])
        _as_event(room, post.message, event_id)
        rooms.see_out(room, user_id)


@contextmanager
def passing_over(room_id: object, event_id: object) -> Iterator[None]:
    """Log and skip a bad event, so that it can't block every room. Re-raise temporary errors."""
    try:
        yield
    except Exception as error:
        if is_outage(error) or isinstance(error, NoAnswer):
            raise
        ids = {"room": room_id, "event": event_id}
        logger.error("Passed over", exc_info=not isinstance(error, Refusal), extra={"ids": ids})


@transaction.atomic
def _link(service: Service, code: LinkCode, said: Said) -> str | None:
    people.redeem(service, code, said.sender)
    if said.zone and not code.person.timezone:
        update_profile(code.person, {"timezone": said.zone})
    if not said.is_private:
        return f"You are {code.person} now."
    room = rooms.open_private(service, said.room_id, code.person)
    Event.objects.create(room_id=room.room_id, event_id=said.event_id, message=rooms.greet(room))
    return None


def _take_from(person: Principal, service: Service, said: Said) -> None:
    text = as_command(said.text)
    if service.takes_codes and text.lower().startswith("!link"):
        raise Invalid(f"That code is not valid. You are linked already, as {person}.")
    room = rooms.find(service, said.room_id) or _open(service, said, person)
    if not room:
        return
    rooms.rename(room, said.room_name)
    is_late = said.sent_at and clock.now() - said.sent_at > LATE
    caller = Caller(person, asked_at=said.sent_at if is_late else None)
    if earlier := said.replies_to or said.root:
        outbox.wait_for_event(room, earlier)
    event, about = _record(caller, room, said, text)
    if event.is_running:
        _answer(event, commands.answer(caller, event.message, about))


@transaction.atomic
def _open(service: Service, said: Said, person: Principal) -> Room | None:
    if said.is_private:
        return rooms.open_private(service, said.room_id, person)
    if chat := AllowedChat.objects.filter(service=service.name, room_id=said.room_id).first():
        return rooms.open_allowed(service, chat, said.room_name)
    if said.is_for_us:
        how = f"`wakeful {service.name} allow {said.room_id}`"
        raise Invalid(f"This chat is not allowed yet. An operator can run {how}.")
    return None


@transaction.atomic
def _record(caller: Caller, room: Room, said: Said, text: str) -> tuple[Event, str | None]:
    """Store a message. Return its event, and the wake-up that a command without an id refers to.

    The wake-up is None to use the last one that posted there, or "" if no default is safe.
    """
    if not room.conversation.members.contains(caller.principal):
        membership.admit(room.conversation, caller.principal)
    parent = _event(room.room_id, said.replies_to) if said.replies_to else None
    answered = parent.message if parent else None
    is_relayed = answered and answered.conversation_id != room.pk
    thread = None if is_relayed else _thread(room, said.root)
    try:
        with transaction.atomic():
            if said.fault:
                raise Invalid(said.fault)
            here = room.conversation
            if answered and is_relayed:
                here, thread = relays.place_of(answered, caller)
            message = _post(caller, room, here, thread, said, text, answered)
    except Refusal as refusal:
        return _refuse(room, None if is_relayed else thread, said, text, refusal), None
    if is_relayed:
        relays.follow(room, message, said.root or "")
    about = answered.wakeup_id if answered else None
    # A relayed reply without a thread gets no default: another wake-up may have posted since.
    default = "" if is_relayed and not thread else None
    return _as_event(room, message, said.event_id), about or default


def _post(
    caller: Caller,
    room: Room,
    here: Conversation,
    thread: str | None,
    said: Said,
    text: str,
    answered: Message | None,
) -> Message:
    if answered and not commands.is_command(text) and (asked := questions.asked_in(answered)):
        run, question = asked
        if question.tool and question == run.question:
            raise Invalid("To decide on that call, use a button, its command or its link.")
        text = f"!answer {run.id} {question.id} {text}"
    rooms.bring_in(caller.principal, here, text)
    names = names_in(text)
    roster = roster_of(here.id, names)
    agent = _agent_meant(here, thread, said, answered)
    if said.is_private:
        has_a_listener = bool(agent or roster.agents(names) or roster.lead_id)
        is_a_reply = bool(answered and (answered.origin == Message.REPLY or here.id != room.pk))
        text = from_plain_words(text, caller, has_a_listener=has_a_listener, is_a_reply=is_a_reply)
    return post_message(caller, here, {"text": text, "thread": thread}, agent)


def _agent_meant(
    here: Conversation, thread: str | None, said: Said, answered: Message | None
) -> str | None:
    """Return the agent that answers instead of the lead if the text mentions nobody."""
    agents = here.members.filter(is_agent=True)
    if answered and (author := agents.filter(pk=answered.author_id or 0).first()):
        return author.name
    if not (said.is_addressed or said.is_private):
        return None
    replies = here.messages.filter(thread=thread, author__in=agents).order_by("-id")
    if thread and (last := replies.first()):
        return last.author_name
    names = list(agents.values_list("name", flat=True)[:2])
    return names[0] if len(names) == 1 and not here.lead_id else None


def _refuse(room: Room, thread: str | None, said: Said, text: str, refusal: Refusal) -> Event:
    post = _notice(room.pk, thread, refusal.detail)
    publish([post])
    if said.fault or said.is_for_us or rooms.agents_called(names_in(text)):
        return Event.objects.create(
            room_id=room.room_id, event_id=said.event_id, message=post.message
        )
    # The message was not for the bot, so record the refusal without sending it to the room.
    return _as_event(room, post.message, said.event_id)


def _thread(room: Room, root: str | None) -> str | None:
    """Return a root event's thread. An unknown root, such as a picture, gets a placeholder."""
    if not root:
        return None
    if known := _event(room.room_id, root):
        is_here = known.message.conversation_id == room.pk
        return (known.message.thread_id or known.message_id) if is_here else None
    stand_in = _notice(room.pk, None, f"A thread in {SERVICES[room.service].title}.")
    publish([stand_in])
    return _as_event(room, stand_in.message, root).message_id


def _event(room_id: str, event_id: str) -> Event | None:
    events = Event.objects.select_related("message")
    return events.filter(room_id=room_id, event_id=event_id).first()


def _as_event(room: Room, message: Message, event_id: str) -> Event:
    Delivery.objects.filter(room=room, message=message).delete()  # The room has this event already.
    return Event.objects.create(
        room_id=room.room_id, event_id=event_id, message=message, is_running=awaits_answer(message)
    )


@transaction.atomic
def _answer(event: Event, post: Post) -> None:
    Event.objects.filter(pk=event.pk).update(is_running=False)
    publish([post])


def _notice(conversation_id: str, thread: str | None, text: str) -> Post:
    return notice(conversation_id, thread, text, clock.now())
