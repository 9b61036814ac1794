"""The base of coding agents' runners: resume, fork or start a session, and read the result."""

import asyncio
import json
import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

from wakeful.errors import quote
from wakeful.git import repository_of
from wakeful.markup import as_code
from wakeful.runners.brief import Brief, Said
from wakeful.runners.coding.registration import Registry, without_flags
from wakeful.runners.command import CommandRunner, environment_with, failure_of
from wakeful.runners.locks import alone_with
from wakeful.runners.outcomes import (
    A,
    Asked,
    Attempt,
    Failed,
    Limited,
    Lost,
    Outcome,
    Reply,
    Session,
    Unreachable,
    Usage,
)
from wakeful.runners.processes import ERROR_TAIL, Finished, Program, started
from wakeful.runners.questions import Question, Verdict

Event = dict[str, Any]

SESSION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
"""A session id goes in a command line and a file name, so it must not look like a flag or path."""
SESSION_NOTE = "The session"
"""The prefix of each note that reports a forked or a restarted session."""

READING_COMMAND = (
    r"(ls|cat|grep|head|tail|wc|git (status|log|diff|show)"
    r"|gh (pr|issue|run) (view|list|checks|status|diff))([: ][^;&|<>`$\n]*)?"
)
PARTING_SECONDS = 10
"""How long a program gets to save its session after it is told to stop for a question."""


class Trouble(Enum):
    SESSION_IS_GONE = auto()
    SESSION_IS_OPEN = auto()
    NOT_SIGNED_IN = auto()
    USAGE_LIMIT = auto()
    PASSING = auto()
    """A temporary error: the model or Wakeful's tools were unreachable or overloaded."""


@dataclass
class Report:
    """A summary of the program's events so far. The events are too large to keep."""

    session: str = ""
    was_open: bool = False
    has_begun: bool = False
    has_ended: bool = False
    reply: str | None = None
    """The agent's latest message. It is recorded as a step if a tool call follows it."""
    question: Question | None = None
    was_denied: bool = False
    was_allowed: bool = False
    error: str = ""
    trouble: Trouble | None = None
    resets_at: datetime | None = None
    usage: Usage = field(default_factory=Usage)
    totals: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)
    chatter: bytes = b""
    """The tail of the output that was not JSON events."""


@dataclass
class CodingRunner(CommandRunner):
    """The base of coding agents' runners. A subclass starts its program and reads its events.

    A session is kept only if the brief has a `directory`.
    """

    set_up_with, model_names, is_a_model = "preset", "its own", True

    wakeful_tools: tuple[str, ...] = ()
    session_totals: Usage = field(default_factory=Usage)
    """The total usage of the brief's session, as its last run reported it."""
    last_turn: Said | None = None
    must_fork: bool = False
    """True if the brief's session must stay unchanged, so that the run uses a fork of it."""
    session_folder: str | None = None
    """The folder that the brief's session last worked in."""
    wakeup: str | None = field(default=None, init=False)
    report: Report = field(default_factory=Report, init=False)
    recorded_before: Usage | None = field(default=None, init=False)
    deadline: asyncio.Timeout = field(init=False)

    registry: ClassVar[type[Registry]]
    resume_words: ClassVar[tuple[str, ...]]
    """The command that resumes a session in a terminal, without the session's id."""
    allowing_for_all: ClassVar[str]
    """Advice on how to grant a permission to every run of this program."""

    @abstractmethod
    async def start(self, brief: Brief, fork: bool) -> Finished:
        """Run the program and fill in the report, in the brief's session if it has one."""

    @classmethod
    def record_of(cls, session: str) -> Path | None:
        """Return the file in which the program stores the session."""
        return None

    @classmethod
    @abstractmethod
    def folder_of(cls, session: str) -> str | None:
        """Return the folder that the session began in, according to the program's own files."""

    @classmethod
    @abstractmethod
    def recorded_totals(cls, session: str) -> Usage | None:
        """Return the session's total usage from the program's own files, terminal use included."""

    @classmethod
    @abstractmethod
    def calling_session(cls, variables: Mapping[str, str], meta: Mapping[str, Any]) -> object:
        """Return the caller's session id, from the MCP server's environment or a call's `_meta`."""

    @classmethod
    def may_resume_in(cls, folder: Path, session: str) -> bool:
        """True if the folder is in the repository where the session began, or if that is gone."""
        began_in = Path(cls.folder_of(session) or folder).resolve()
        is_gone = not began_in.exists()  # Its worktree was removed or its repository renamed.
        return is_gone or repository_of(began_in) == repository_of(folder)

    @classmethod
    def size_of(cls, session: str) -> int:
        """Return the size of the session's file, which grows whenever the session is used."""
        with suppress(OSError):
            return record.stat().st_size if (record := cls.record_of(session)) else 0
        return 0

    @classmethod
    def registry_of(cls, command: Sequence[str], passed: Sequence[str] = ()) -> Registry:
        environment = environment_with([*cls.own_variables(), *passed])
        return cls.registry(cls.program_in(command), environment)

    @classmethod
    def program_in(cls, command: Sequence[str]) -> list[str]:
        """Return an agent's command without the flags that apply only to runs."""
        return without_flags(command, cls.name)

    @classmethod
    def can_be_connected(cls) -> bool:
        return True

    @classmethod
    def resume_command(cls, directory: str, session: str) -> str | None:
        resuming = shlex.join([*cls.resume_words, session])
        return f"cd {shlex.quote(directory)} && {resuming}" if cls.resume_words else None

    @property
    def how_to_allow(self) -> str:
        for_one = self.wakeup and f"An operator can run `wakeful edit {self.wakeup} --allow RULE`."
        for_all = f"For every run, {self.allowing_for_all}."
        if self.access.only_rules:
            for_all = "This thread has read a stranger's text, so only its job's rules count here."
        return " ".join(filter(None, [for_one, for_all]))

    async def ask(self, brief: Brief) -> Outcome:
        self.wakeup = brief.wakeup
        if not brief.session:
            return await self._outcome(await self.start(brief, fork=False), brief)
        folder = self.folder_for(brief)
        if not await asyncio.to_thread(self.may_resume_in, folder, brief.session):
            return await self._afresh(brief, "began in another folder")
        # Lock the session, because the thread's previous run may be stopped but still exiting.
        async with alone_with(self.workspace / ".sessions" / brief.session):
            self.recorded_before = await asyncio.to_thread(self.recorded_totals, brief.session)
            resumed = replace(brief, history=brief.history_since(self.last_turn))
            finished = await self.start(resumed, fork=self.must_fork)
            if self.report.trouble == Trouble.SESSION_IS_OPEN:
                note = f"{SESSION_NOTE} {brief.session} was open elsewhere, so it was forked."
                self.report = Report(notes=[note], was_open=True)
                finished = await self.start(resumed, fork=True)
        if self.report.trouble == Trouble.SESSION_IS_GONE:
            return await self._afresh(brief, "is gone")
        return await self._outcome(finished, brief)

    async def converse(
        self, arguments: Sequence[str], brief: Brief, talk: Callable[[Program], Awaitable[None]]
    ) -> Finished:
        """Run the program while `talk` sends it the prompt and reads its events into the report."""
        finished = Finished(0, "", "")
        async with started(arguments, self.environment(brief), self.folder_for(brief)) as program:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self.deadline:
                    await talk(program)
                    finished = await program.finish()
        return replace(finished, output=self.report.chatter.decode(errors="replace"))

    async def next_events(self, program: Program) -> list[Event]:
        """Return the events on the next line that has any, or [] at the end of the output."""
        while line := await program.read_line():
            if events := events_in(line):
                return events
            self.report.chatter = (self.report.chatter + line)[-ERROR_TAIL:]
        return []

    def note_call(self, kind: str, title: str, detail: str = "") -> None:
        if words := self.report.reply:
            self.supervisor.step("message", words)
        self.report.has_begun, self.report.reply = True, None
        self.supervisor.step(kind, title, detail)

    async def decide(self, question: Question) -> Verdict:
        """Decide on a tool call, or on a question that the program asks.

        Once a person must be asked, the program is stopped, and every later call also gets ASK.
        """
        report = self.report
        verdict = Verdict.ASK if report.question else await self.supervisor.decide(question)
        if verdict == Verdict.ASK and not report.question:
            report.question = question
            self.deadline.reschedule(asyncio.get_running_loop().time() + PARTING_SECONDS)
        elif verdict == Verdict.DENIED:
            self.note_denial(as_code(question.summary, 200), "Nobody could be asked.")
        report.was_allowed |= verdict == Verdict.ALLOWED
        return verdict

    def note_denial(self, what: str, remedy: str) -> None:
        self.report.was_denied = True
        self.report.notes.append(f"{self.label} was denied {what}. {remedy} {self.how_to_allow}")

    async def out_of_time(self, brief: Brief) -> Outcome:
        """Report a pending question, outage or usage limit in place of the timeout it caused."""
        if self.report.question:
            return await self._reported(Asked(self.report.question), brief)
        is_cut_off = self.report.trouble in (Trouble.PASSING, Trouble.USAGE_LIMIT)
        outcome = self._failure() if is_cut_off else await super().out_of_time(brief)
        return await self._reported(outcome, brief)

    async def cut_off(self, brief: Brief) -> Attempt:
        return await self._reported(Attempt(), brief)

    async def _afresh(self, brief: Brief, reason: str) -> Outcome:
        note = (
            f"{SESSION_NOTE} {brief.session} {reason}, so this run started afresh, with the "
            "thread's history."
        )
        self.report, self.session_totals, self.recorded_before = Report(notes=[note]), Usage(), None
        instructions = "\n\n".join(filter(None, [note, brief.instructions]))
        return await self.ask(replace(brief, session=None, instructions=instructions))

    async def _outcome(self, finished: Finished, brief: Brief) -> Outcome:
        outcome: Outcome
        if self.report.question:
            outcome = Asked(self.report.question)
        elif self.report.error:
            outcome = self._failure()
        elif finished.code:
            outcome = failure_of(finished)
        elif not self.report.has_ended:
            outcome = Failed("It printed no result.")
        else:
            outcome = Reply(self.report.reply or "")
        return await self._reported(outcome, brief)

    def _failure(self) -> Outcome:
        report = self.report
        error = f"{self.label} reported: {quote(report.error, 300)}"
        if report.trouble == Trouble.USAGE_LIMIT:
            return Limited(report.resets_at, report.has_begun)
        if report.trouble == Trouble.PASSING:
            if report.has_begun:
                return Lost(error, is_cut_off=True)
            return Unreachable(f"{self.label} could not reach its model.", detail=error)
        return Failed(error)

    async def _reported(self, outcome: A, brief: Brief) -> A:
        """Add the report's notes, usage and session to the outcome.

        A session in which nothing happened is not kept, so the next attempt chooses one again.
        """
        report = self.report
        if not (report.has_begun or isinstance(outcome, Reply | Asked | Failed)):
            return outcome
        has_a_session = SESSION_ID.fullmatch(report.session)
        if has_a_session and report.usage == Usage():
            await self._count_from_record()
        is_kept = brief.directory and has_a_session
        totals = self.session_totals if report.totals == Usage() else report.totals
        session = Session(report.session, totals, report.was_open) if is_kept else None
        outcome = replace(outcome, notes=tuple(report.notes), was_denied=report.was_denied)
        return replace(outcome, usage=report.usage, session=session)

    async def _count_from_record(self) -> None:
        """Read the usage from the session's file, since an interrupted program prints none."""
        report = self.report
        totals = await asyncio.to_thread(self.recorded_totals, report.session)
        if totals and totals != self.recorded_before:
            report.totals, report.usage = totals, totals.since(self.recorded_before or Usage())


def events_in(text: bytes | str) -> list[Event]:
    """Parse a JSON object, or a list of them. Anything else gives an empty list."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]


def settings_in(file: Path) -> Event:
    """Read a program's JSON settings. A file that is missing or broken counts as empty."""
    with suppress(OSError):
        return next(iter(events_in(file.read_bytes())), {})
    return {}


def recorded_events(record: Path | None, word: bytes) -> Iterator[Event]:
    """Yield the events on those lines of a session's file that contain `word`."""
    if record:
        with suppress(OSError), record.open("rb") as lines:
            yield from (event for line in lines if word in line for event in events_in(line))


def variables_like(*patterns: str) -> list[str]:
    return [name for name in os.environ if any(fnmatchcase(name, each) for each in patterns)]
