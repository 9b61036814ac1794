"""The runner of all agents that speak the Agent Client Protocol."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import psutil

from wakeful.errors import Invalid, quote
from wakeful.runners.acp.offers import RATE_LIMIT, Declined, Gone, Offer, value_at
from wakeful.runners.acp.programs import ANY, Profile
from wakeful.runners.acp.registration import AcpRegistry
from wakeful.runners.acp.rules import RULE, Rules
from wakeful.runners.acp.turn import CANCELLED, Replay, Turn
from wakeful.runners.brief import Brief, Said
from wakeful.runners.coding.base import CodingRunner, Event, Report, Trouble, variables_like
from wakeful.runners.coding.registration import SERVER_NAME, without_flags
from wakeful.runners.command import environment_with
from wakeful.runners.mcp_config import SESSION_ARGUMENT, relay_to
from wakeful.runners.outcomes import Failed, Outcome, Usage
from wakeful.runners.processes import Finished, Program, started

if TYPE_CHECKING:
    from wakeful.runners.acp.connection import Peer

START_SECONDS, EXIT_SECONDS = 90, 3
"""A killed OpenCode can leave a lock that holds up its next start for 60 seconds."""
NO_TOOL_LIST = "ACP has no way to limit a run to a list of tools."


@dataclass
class AcpRunner(CodingRunner):
    name, label = ANY.name, ANY.label
    profile: ClassVar[Profile] = ANY
    reports_cost = "if it likes"
    resume_words = ANY.resume_words
    allowing_for_all = "give its agent `--unasked`"

    peer: "Peer" = field(init=False)
    offer: Offer = field(default_factory=Offer, init=False)
    replay: Replay = field(default_factory=Replay, init=False)
    turn: Turn | None = field(default=None, init=False)
    """None until the prompt is sent. Any update before that is replayed history."""

    @classmethod
    def of(cls, profile: Profile) -> type["AcpRunner"]:
        """Create the subclass for a known program, with that program's name and profile."""
        facts = {n: getattr(profile, n) for n in ("name", "label", "reports_cost", "resume_words")}
        return type(cls.__name__, (cls,), facts | {"profile": profile})

    @classmethod
    def own_variables(cls) -> list[str]:
        return variables_like(*cls.profile.variables)

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        if wrong := [quote(rule) for rule in rules if not RULE.fullmatch(rule)]:
            raise Invalid(f"{wrong[0]} is not a rule. Write Edit, network, or Bash(git commit:*).")

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        raise Invalid(f"{NO_TOOL_LIST} Leave allowed_tools out.")

    @classmethod
    def calling_session(cls, variables: Mapping[str, str], meta: Mapping[str, Any]) -> object:
        return meta.get(SESSION_ARGUMENT)

    @classmethod
    def folder_of(cls, session: str) -> str | None:
        return cls.profile.record(session).folder

    @classmethod
    def size_of(cls, session: str) -> int:
        return cls.profile.record(session).size

    @classmethod
    def recorded_totals(cls, session: str) -> Usage | None:
        return cls.profile.record(session).totals

    @classmethod
    def program_in(cls, command: Sequence[str]) -> list[str]:
        return [e for e in without_flags(command, cls.name) if e not in cls.profile.arguments]

    @classmethod
    def registry_of(cls, command: Sequence[str], passed: Sequence[str] = ()) -> AcpRegistry:
        environment = environment_with([*cls.own_variables(), *passed])
        return AcpRegistry(command, environment, cls.profile, cls(tuple(command), Path()).try_out)

    @classmethod
    def can_be_connected(cls) -> bool:
        return cls.profile is not ANY

    def may_write(self, folder: Path, allowed_tools: list[str] | None) -> bool:
        """True if a run could change files. An unknown program may be set up to allow anything."""
        return self.access.unasked or self.profile is ANY or Rules(self.access, folder).let_it_write

    @property
    def arguments(self) -> list[str]:
        return [*self.command, *(e for e in self.profile.arguments if e not in self.command)]

    async def try_out(self, environment: Mapping[str, str]) -> tuple[Offer, Report]:
        """Open an empty session, to learn the program's capabilities or why it can't start."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            environment = {**environment, **self.profile.launch(folder, folder, False).variables}
            await self._speak(self.arguments, environment, folder, lambda: self._open(folder, []))
        return self.offer, self.report

    async def run(self, brief: Brief) -> Outcome:
        if brief.allowed_tools is not None:
            return Failed(NO_TOOL_LIST, is_final=True)
        return await super().run(brief)

    async def start(self, brief: Brief, fork: bool) -> Finished:
        folder = self.folder_for(brief)
        if brief.session and not fork and await asyncio.to_thread(self._is_open_in, folder):
            self.report.trouble = Trouble.SESSION_IS_OPEN
            return Finished(1, "", "")
        with tempfile.TemporaryDirectory() as private:
            self.launch = launch = self.profile.launch(
                folder, Path(private), not self.access.unasked
            )
            self.report.notes += launch.notes
            how = [*self.arguments, *launch.flags], self.environment(brief) | launch.variables
            await self._speak(*how, folder, lambda: self._work(brief, fork))
        return Finished(0, "", "")

    async def out_of_time(self, brief: Brief) -> Outcome:
        """Check standard error for a rate limit, which a program may retry until the timeout."""
        if self.turn and RATE_LIMIT.search(self.peer.program.errors.decode(errors="replace")):
            self.report.trouble = Trouble.USAGE_LIMIT
        return await super().out_of_time(brief)

    async def _speak(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        work: Callable[[], Awaitable[object]],
    ) -> None:
        """Start the program and await `work`. Any failure becomes the report's error."""
        module = await asyncio.to_thread(import_module, "wakeful.runners.acp.connection")
        report, self.offer, self.turn = self.report, Offer(), None
        report.error = f"It did not start as an ACP agent within {START_SECONDS} seconds."
        async with started(arguments, environment, folder) as program:
            self.peer = module.Peer(program, self._handle)
            with suppress(TimeoutError):
                async with asyncio.timeout(START_SECONDS) as self.deadline:
                    has_exited = await self._exits_during(work)
                    self.deadline.reschedule(asyncio.get_running_loop().time() + EXIT_SECONDS)
                    if has_exited:
                        await self._report_exit(program)
                    elif report.has_ended:  # The program may still be saving its session.
                        program.stdin.close()
                        await program.exited.wait()

    async def _exits_during(self, work: Callable[[], Awaitable[object]]) -> bool:
        """Await `work`, and return True if the program exited in the middle of it."""
        report = self.report
        try:
            async with self.peer.connection:
                self.offer.greeting = await self.peer.greet()
                await work()
        except Declined as declined:
            report.error, report.trouble = str(declined), report.trouble or declined.trouble
            if report.trouble == Trouble.NOT_SIGNED_IN:
                report.error = f"It is not signed in. {declined} {self.offer.how_to_sign_in}"
        except Gone as gone:
            report.error = str(gone)
            return not report.error
        else:
            report.error = ""
        return False

    async def _report_exit(self, program: Program) -> None:
        when = "midway." if self.offer.greeting else "without a word of ACP. Are its flags right?"
        self.report.error = f"It closed its output {when}"
        finished = await program.finish()
        said = finished.errors.strip() or self.peer.chatter.decode(errors="replace").strip()
        said = said and f" Its last words were: {' '.join(said.split())[-150:]}"
        self.report.error = f"It ended with status {finished.code}, {when}{said}"

    async def _work(self, brief: Brief, fork: bool) -> None:
        folder, session = self.folder_for(brief), brief.session
        began_in = Path((session and self.folder_of(session)) or self.session_folder or folder)
        if session and (fork or began_in != folder):
            copy = Said(
                author=brief.agent,
                text=await self._copy_of(session, began_in),
                sent_at=brief.sent_at,
            )
            session, brief = None, replace(brief, history=[copy, *brief.history])
            self.session_totals, self.recorded_before = Usage(), None
        session = await self._open(folder, [self._tools_for(brief)], session)
        if brief.directory and not self.offer.resuming:
            self.report.notes.append("It keeps no sessions, so each run is given the history.")
        for method, params in self._settings_for(brief):
            await self.peer.request(method, sessionId=session, **params)
        rules, is_known = Rules(self.access, folder), self.profile is not ANY
        await self._prompt(Turn(self, rules, session, self._how_to_trust(brief), is_known), brief)

    async def _open(self, folder: Path, servers: list[Event], session: str | None = None) -> str:
        place = {"cwd": str(folder), "mcpServers": servers}
        if session:
            self.offer.session = await self._recall(self.offer.resuming, sessionId=session, **place)
        else:
            self.offer.session = await self.peer.request("session/new", **place)
        return session or str(self.offer.session.get("sessionId"))

    async def _copy_of(self, session: str, folder: Path) -> str:
        """Replay a session and return its transcript, for a new session to start from.

        ACP's fork is not used: few agents have it, and a fork may keep the original's folder.
        """
        self.replay, method = Replay(), "session/load" if self.offer.can_load else None
        await self._recall(method, sessionId=session, cwd=str(folder), mcpServers=[])
        return str(self.replay)

    async def _recall(self, method: str | None, **params: object) -> Event:
        """Load or resume a session. An error means that it is gone, unless its code says otherwise.

        Agents share no error for an unknown session. The message is ignored: it may quote any path.
        """
        try:
            if not method:
                raise Declined(None, "It can't load a session.", None)
            return await self.peer.request(method, **params)
        except Declined as declined:
            self.report.trouble = declined.trouble_by_code or Trouble.SESSION_IS_GONE
            raise

    def _settings_for(self, brief: Brief) -> Iterator[tuple[str, Event]]:
        if not self.access.unasked:
            if mode := self.offer.asking_mode:
                yield mode
            elif self.profile is ANY:
                raise Gone(f"It has no mode in which it asks. {self._how_to_trust(brief)}")
        if brief.model:
            if not (choice := self.offer.choosing(brief.model)):
                raise Gone("It offers no choice of model. Leave the wake-up's model out.")
            yield choice

    async def _prompt(self, turn: Turn, brief: Brief) -> None:
        report, prompt = self.report, [{"type": "text", "text": brief.as_prompt()}]
        self.turn, report.error, result = turn, "", {}
        report.session = turn.session if self.offer.resuming else ""
        self.deadline.reschedule(None)
        try:
            result = await self.peer.request(
                "session/prompt", sessionId=turn.session, prompt=prompt
            )
        finally:
            if self.profile is ANY:  # Known programs have exact figures in their own files.
                tokens = (value_at(result, "usage", n) for n in ("inputTokens", "outputTokens"))
                report.totals = Usage.reported(turn.cost)
                cost = report.totals.since(self.session_totals).cost_usd
                report.usage = Usage.reported(cost, *tokens)
        turn.end_message()
        report.has_ended = True
        if (reason := result.get("stopReason")) != "end_turn":
            raise Gone(f"It stopped before it had finished: {reason}.")

    async def _handle(self, method: str, params: Event) -> Event | None:
        turn = self.turn
        match method, params:
            case "session/update", {"update": dict(update)} if not turn:
                self.replay.read(update)
            case "session/update", {"update": dict(update)} if (
                turn and params.get("sessionId") == turn.session
            ):
                self.peer.program.errors = b""
                turn.read(update)
            case "session/request_permission", {"toolCall": dict(call), "options": [*options]}:
                outcome = await turn.choose(call, options) if turn else CANCELLED
                if self.report.question and self.launch.stop_file:
                    self.launch.stop_file.touch()
                elif turn and self.report.question:
                    await self.peer.notify("session/cancel", sessionId=turn.session)
                return {"outcome": outcome}
            case "quota/status_update", {"resetsAt": int(at) | float(at)}:
                with suppress(ValueError, OverflowError):
                    self.report.resets_at = datetime.fromtimestamp(at, UTC)
        return None

    def _how_to_trust(self, brief: Brief) -> str:
        if self.access.only_rules:
            return "A run that reads a stranger's text never works without asking."
        return f"To let it work without asking: wakeful agent update {brief.agent} --unasked"

    def _tools_for(self, brief: Brief) -> Event:
        address = f"{brief.url}/mcp"
        if self.offer.takes_an_address:
            headers = [{"name": "Authorization", "value": f"Bearer {brief.token}"}]
            return {"type": "http", "name": SERVER_NAME, "url": address, "headers": headers}
        token = {"name": "WAKEFUL_RUN_TOKEN", "value": brief.token}
        return relay_to(brief.url) | {"name": SERVER_NAME, "env": [token]}

    def _is_open_in(self, folder: Path) -> bool:
        """True if a person runs this program in the folder. No agent says which session is open."""
        for process in psutil.process_iter() if self.profile is not ANY else ():
            with suppress(psutil.Error):
                is_it = any(Path(word).name.startswith(self.name) for word in process.cmdline()[:3])
                is_here = is_it and process.cwd() == str(folder)
                if is_here and not process.environ().get("WAKEFUL_TOKEN", "").startswith("exe_"):
                    return True
        return False
