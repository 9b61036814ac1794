"""A caller's authority: who is asking, for whom, where, with which tools, and whether to write."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from wakeful.accounts.models import Agent, Key, Principal
from wakeful.accounts.queries import agents_by_id, owner
from wakeful.auth import rights
from wakeful.auth.queries import deepest_run
from wakeful.auth.rights import Holder, Right
from wakeful.auth.secrets import secrets_among, secrets_of
from wakeful.conversations.models import Conversation, Execution, Member, Message
from wakeful.conversations.models.conversation import ConversationQuerySet
from wakeful.conversations.queries import conversation_of, home_of
from wakeful.conversations.rosters import Participant, Roster
from wakeful.conversations.threads import thread_of
from wakeful.db import clock
from wakeful.errors import Forbidden, Invalid, NotFound, Unauthenticated
from wakeful.git import Origin, origin_in, repository_of
from wakeful.masking import data_without_secrets
from wakeful.runners.mcp_config import spellings_of
from wakeful.words import listed


@dataclass(frozen=True)
class Place:
    """Where an agent calls from outside a run: a folder, or one user's keyed conversation."""

    conversation: Conversation
    """The agent's home if the folder is outside its roots. Only `wakeful mcp` knows a folder."""
    session: str = ""


@dataclass(frozen=True)
class Caller:
    """Who is asking. REST, tools, chat and pages each build one, so the same rules apply to all."""

    principal: Principal
    execution: Execution | None = None
    """Set when an agent calls with the token of that execution."""
    token: str = field(default="", repr=False)
    """The run's token, kept so that it can be masked."""
    place: Place | None = None
    lasting_key: Key | None = None
    """Set when the caller uses a key rather than a token."""
    manages: bool = False
    """Set in the admin and by --manager, where an operator reaches every conversation."""
    on_host: bool = False
    """Set for the owner's commands on the host, which may say what folder they are in."""
    folder: Path | None = None
    """The folder that a command on the host was typed in, or that a session works in."""
    in_console: bool = False
    """Set in the console, which shows people only their own conversations, even operators."""
    answered_in: tuple[str, str | None] | None = None
    """Set for a chat command: the conversation and the thread where its answer is posted."""
    asked_at: datetime | None = None
    """When a message that was read late was sent. Times such as "in 5 minutes" count from then."""

    @cached_property
    def agent(self) -> Agent | None:
        if self.execution:
            its_agent: Agent = self.execution.agent
            return its_agent
        id = self.principal.pk
        return agents_by_id([id])[id] if self.principal.is_agent else None

    @property
    def is_operator(self) -> bool:
        return self.principal.is_operator

    @property
    def read_only(self) -> bool:
        if self.execution and self.execution.only_reads:
            return True
        return self.principal.read_only or bool(self.lasting_key and self.lasting_key.read_only)

    @property
    def from_outside(self) -> bool:
        return bool(self.execution and self.execution.from_outside)

    @property
    def allowed_tools(self) -> list[str] | None:
        """Return the tools that the calling run is limited to, or None if it has no limit."""
        return self.execution.allowed_tools if self.execution else None

    def require(self, right: Right) -> None:
        if objection := self._objection_to(right):
            raise Forbidden(objection)

    def may(self, right: Right) -> bool:
        return not self._objection_to(right)

    def masked(self, sent: Any) -> Any:
        """Mask the calling run's secrets in data that it has sent."""
        if not self.execution:
            return sent
        run = self.execution
        secrets = secrets_of(run, self.token) | secrets_among(run.message.passwords)
        return data_without_secrets(sent, secrets)

    def has_group(self, tool_group: str) -> bool:
        """True if the caller has this tool group. A person has them all."""
        return self.agent is None or tool_group in self.agent.tool_groups

    def _objection_to(self, right: Right) -> str:
        standing = {
            Holder.PERSON: not self.principal.is_agent,
            Holder.OPERATOR: self.is_operator,
            Holder.LASTING_KEY: self.principal.is_agent and self.lasting_key,
            Holder.RUN: self.execution,
        }
        if right.holders and not any(standing[holder] for holder in right.holders):
            return f"Only {listed(right.holders, 'or')} may {right.to}."
        if right.writes and self.execution and self.execution.only_reads:
            return f"A run that has read a stranger's text only reads, and may not {right.to}."
        if right.writes and self.read_only:
            who = self.principal if self.principal.read_only else "This key"
            return f"{who} is read-only, and may not {right.to}."
        if right.group and not self.has_group(right.group):
            return (
                f"{self.agent} has not been given {right.group}. An operator can run: "
                f"wakeful agent update {self.agent} --add-builtin-tool {right.group}"
            )
        if right.tool and self.allowed_tools is not None:
            if right.tool == rights.NO_TOOL:
                return f"A run that has allowed_tools may not {right.to}."
            if spellings_of(right.tool).isdisjoint(self.allowed_tools):
                return f"{right.tool} is not among this run's allowed_tools."
        return ""

    @cached_property
    def working_in(self) -> Conversation | None:
        """Return the conversation of an agent's place or run, else its home. None for a person."""
        if self.place:
            return self.place.conversation
        if self.execution:
            if here := Conversation.objects.filter(pk=self.execution.conversation_id).first():
                return here
            raise Unauthenticated("This token's conversation has been erased.")
        return home_of(self.agent.pk) if self.agent else None

    @property
    def confined_to(self) -> Conversation | None:
        """Return the conversation that an agent works in, if it belongs to a folder or a user."""
        here = self.working_in if self.place or self.execution else None
        return here if here and (here.directory or here.key) else None

    @property
    def keyed(self) -> Conversation | None:
        return self.confined_to if self.confined_to and self.confined_to.key else None

    @property
    def is_a_user(self) -> bool:
        """True for a product user's token or run. False for the product's backend."""
        return bool(self.keyed and not self.lasting_key)

    def at(self, conversation: Conversation) -> "Caller":
        placed = replace(self, place=Place(conversation))
        vars(placed)["agent"] = self.agent
        return placed

    def open_thread(self) -> str | None:
        """Return the thread that the caller posts in.

        The conversation must be locked, since a session's first call creates its thread.
        """
        if self.place and self.agent and (here := self.place.conversation).directory:
            return thread_of(
                self.agent, here, self.place.session, self.origin_in(here), clock.now()
            )
        return self.execution.thread_id if self.execution else None

    def origin_in(self, conversation: Conversation) -> Origin | None:
        """Return the caller's folder and git state in a folder's conversation. It is cached."""
        if not conversation.directory:
            return None
        if self.execution and self.execution.origin:
            inherited: Origin = self.execution.origin
            return inherited
        known: dict[str, Origin] = vars(self).setdefault("_origins", {})
        if conversation.id not in known:
            place, folder = Path(conversation.directory), self.folder
            if not (folder and (folder.is_relative_to(place) or repository_of(folder) == place)):
                folder = place
            known[conversation.id] = origin_in(folder, place)
        return known[conversation.id]

    @property
    def loop_id(self) -> str | None:
        """Return the id of the wake-up that woke this run, if that wake-up is a loop."""
        return self.execution.wakeup_id if self.execution and self.execution.in_loop else None

    @cached_property
    def acting_in(self) -> Execution | None:
        """Return the run that an agent is calling from.

        A lasting key doesn't say which, so assume the running one with the greatest chain depth.
        """
        if self.execution or not self.agent:
            return self.execution
        here = self.confined_to.id if self.place and self.confined_to else None
        session = self.place.session if self.place and here else ""
        return deepest_run(self.agent.pk, here, session)

    @cached_property
    def zone_name(self) -> str:
        """Return the zone for the caller's times: its run's, else its user's, else its own."""
        if self.execution:
            return self.execution.timezone
        return (self.keyed and self.keyed.timezone) or self.usual_zone_name

    @cached_property
    def usual_zone_name(self) -> str:
        """Return the caller's own zone. An agent without one uses the owner's."""
        if self.agent and not self.agent.timezone:
            return owner().zone_name
        return self.principal.zone_name

    def conversations(self) -> ConversationQuerySet:
        """Return the caller's open conversations. A run's token reaches only the run's own."""
        if self.manages:
            return Conversation.objects.open()
        mine = Conversation.objects.open().filter(members=self.principal)
        if self.execution:
            return mine.filter(pk=self.execution.conversation_id)
        return self.within_reach(mine) if self.place else mine

    def within_reach(self, conversations: ConversationQuerySet) -> ConversationQuerySet:
        """Narrow `conversations` to the folder or user that the agent is working for.

        If it is working for neither, exclude all conversations of folders and users.
        """
        if self.confined_to:
            return conversations.filter(pk=self.confined_to.pk)
        return conversations.filter(directory=None, key=None)

    def known_agents(self) -> QuerySet[Agent]:
        """Return every agent for an operator. For others, return those in their conversations."""
        agents, here = Agent.objects.active(), self.conversations().order_by().values("pk")
        shared = Member.objects.filter(conversation__in=here).values("principal")
        return agents if self.is_operator else agents.filter(pk__in=shared)

    def conversation_to_act_in(self, reference: str | None) -> Conversation:
        """Return the conversation that a person names, or the one that an agent is working in."""
        if reference and not self.agent and (own := conversation_of(self.principal.pk, reference)):
            return own
        conversation = self.conversations().find(reference) if reference else self.working_in
        if conversation is None:
            raise Invalid("Say in which conversation, by its id or name.", "conversation")
        if self.working_in and self.working_in != conversation:
            raise Forbidden(
                f"An agent may do this only where it is working: {self.working_in.id}. "
                "Leave `conversation` out."
            )
        return conversation

    def person_in(self, roster: Roster) -> Participant:
        """Return the person whom the caller speaks for.

        For an agent, that is the first of these who is a member: the owner, the person it is
        answering, any person.
        """
        candidates = [self.principal.pk]
        if self.agent:
            # Take the last person who spoke, since the agent may be answering another agent.
            said = Message.objects.filter(conversation=self.working_in, author__is_agent=False)
            if self.execution:
                said = said.filter(pk__lte=self.execution.message_id)
            answering = said.order_by("-id").values_list("author", flat=True)[:1]
            candidates = [owner().pk, *answering, *roster.by_id]
        for candidate in candidates:
            if (participant := roster.by_id.get(candidate)) and not participant.is_agent:
                return participant
        raise NotFound("You are not a member of this conversation.")

    def for_tools(self) -> "Caller":
        """Confine an agent with no run or place to its home, if it has any folders or users.

        Otherwise a model that can't say which of them it works for would see them all.
        """
        if self.execution or self.place or not self.agent:
            return self
        has_folders_or_users = self.conversations().exclude(directory=None, key=None).exists()
        return self.at(self.agent.home) if has_folders_or_users else self

    def overseeing(self) -> "Caller":
        """Give a console caller an operator's REST rights, which reach a product's users."""
        return replace(self, in_console=False)

    def as_manager(self) -> "Caller":
        self.require(rights.OVERSEE)
        return replace(self, manages=True)
