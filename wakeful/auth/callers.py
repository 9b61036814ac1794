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
    """Outside its roots, the agent's home. Only `wakeful mcp` on the host knows a folder."""
    session: str = ""


@dataclass(frozen=True)
class Caller:
    """Each way in makes one, and the operations ask it. So REST, tools, chat and pages agree."""

    principal: Principal
    execution: Execution | None = None
    """Set when an agent calls with the token of that execution."""
    token: str = field(default="", repr=False)
    """The run's token, kept so that it can be masked."""
    place: Place | None = None
    lasting_key: Key | None = None
    """Set when it calls with one, and not with a token."""
    manages: bool = False
    """Set in the admin and by --manager, where an operator reaches every conversation."""
    on_host: bool = False
    """Set for the owner's commands on the host, which may say what folder they are in."""
    folder: Path | None = None
    """The folder that a command on the host was typed in, or that a session works in."""
    in_console: bool = False
    """The console shows a person's own conversations, even to an operator."""
    answered_in: tuple[str, str | None] | None = None
    """Set for a chat command: the conversation and the thread where its answer is posted."""
    asked_at: datetime | None = None
    """Set for a message that is read late. Its "in 5 minutes" counts from then."""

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
        """The tools that the calling run is limited to, or None if it has no limit."""
        return self.execution.allowed_tools if self.execution else None

    def require(self, right: Right) -> None:
        if objection := self._objection_to(right):
            raise Forbidden(objection)

    def may(self, right: Right) -> bool:
        return not self._objection_to(right)

    def masked(self, sent: Any) -> Any:
        """Take the secrets that a run was handed out of what it has sent."""
        if not self.execution:
            return sent
        run = self.execution
        secrets = secrets_of(run, self.token) | secrets_among(run.message.passwords)
        return data_without_secrets(sent, secrets)

    def has_group(self, tool_group: str) -> bool:
        """Whether the caller has this tool group. A person has them all."""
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
        """Where an agent is: its execution's conversation or its folder's, else its home."""
        if self.place:
            return self.place.conversation
        if self.execution:
            if here := Conversation.objects.filter(pk=self.execution.conversation_id).first():
                return here
            raise Unauthenticated("This token's conversation has been erased.")
        return home_of(self.agent.pk) if self.agent else None

    @property
    def confined_to(self) -> Conversation | None:
        """The conversation that an agent is working in, if it is a folder's or is keyed."""
        here = self.working_in if self.place or self.execution else None
        return here if here and (here.directory or here.key) else None

    @property
    def keyed(self) -> Conversation | None:
        return self.confined_to if self.confined_to and self.confined_to.key else None

    @property
    def is_a_user(self) -> bool:
        """True for a product user's token and for a run of theirs, and not for their backend."""
        return bool(self.keyed and not self.lasting_key)

    def at(self, conversation: Conversation) -> "Caller":
        placed = replace(self, place=Place(conversation))
        vars(placed)["agent"] = self.agent
        return placed

    def open_thread(self) -> str | None:
        """Find the thread that the caller posts in. A session's first call begins its thread, so
        the conversation must be locked.
        """
        if self.place and self.agent and (here := self.place.conversation).directory:
            return thread_of(
                self.agent, here, self.place.session, self.origin_in(here), clock.now()
            )
        return self.execution.thread_id if self.execution else None

    def origin_in(self, conversation: Conversation) -> Origin | None:
        """Describe where the caller stands in a folder's conversation. Git is asked only once."""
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
        """The wake-up that woke this run, if that is a loop."""
        return self.execution.wakeup_id if self.execution and self.execution.in_loop else None

    @cached_property
    def acting_in(self) -> Execution | None:
        """The execution that an agent is acting in. A lasting key doesn't say which, so take the
        running one with the greatest chain depth.
        """
        if self.execution or not self.agent:
            return self.execution
        here = self.confined_to.id if self.place and self.confined_to else None
        session = self.place.session if self.place and here else ""
        return deepest_run(self.agent.pk, here, session)

    @cached_property
    def zone_name(self) -> str:
        """The zone for the caller's times: its run's, else its user's, else its usual one."""
        if self.execution:
            return self.execution.timezone
        return (self.keyed and self.keyed.timezone) or self.usual_zone_name

    @cached_property
    def usual_zone_name(self) -> str:
        """The caller's own zone. An agent that has none uses the owner's."""
        if self.agent and not self.agent.timezone:
            return owner().zone_name
        return self.principal.zone_name

    def conversations(self) -> ConversationQuerySet:
        """The open conversations that the caller is a member of. A run's token has one."""
        if self.manages:
            return Conversation.objects.open()
        mine = Conversation.objects.open().filter(members=self.principal)
        if self.execution:
            return mine.filter(pk=self.execution.conversation_id)
        return self.within_reach(mine) if self.place else mine

    def within_reach(self, conversations: ConversationQuerySet) -> ConversationQuerySet:
        """At work in a folder or for one user, an agent sees nothing else. Elsewhere, it sees no
        folder and no user.
        """
        if self.confined_to:
            return conversations.filter(pk=self.confined_to.pk)
        return conversations.filter(directory=None, key=None)

    def known_agents(self) -> QuerySet[Agent]:
        """An operator knows every agent. Others know the agents that share their conversations."""
        agents, here = Agent.objects.active(), self.conversations().order_by().values("pk")
        shared = Member.objects.filter(conversation__in=here).values("principal")
        return agents if self.is_operator else agents.filter(pk__in=shared)

    def conversation_to_act_in(self, reference: str | None) -> Conversation:
        """A person names one of their conversations. An agent has only the one it works in."""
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
        """Whom the caller speaks for. For an agent: the owner, else the person it is answering."""
        candidates = [self.principal.pk]
        if self.agent:
            # It may be answering another agent: then it is the last person to have spoken.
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
        """A model that can't say which folder or user it works for must not see them all."""
        if self.execution or self.place or not self.agent:
            return self
        has_such = self.conversations().exclude(directory=None, key=None).exists()
        return self.at(self.agent.home) if has_such else self

    def overseeing(self) -> "Caller":
        """Give a console caller an operator's REST rights, which reach a product's users."""
        return replace(self, in_console=False)

    def as_manager(self) -> "Caller":
        self.require(rights.OVERSEE)
        return replace(self, manages=True)
