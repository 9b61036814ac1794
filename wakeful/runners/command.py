"""The runner of an agent that is a program on this host, with its access and environment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from wakeful.runners.base import Runner, SetUpWith
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Failed, Lost, Outcome, Reply
from wakeful.runners.processes import Finished, GuardKilled, run_program

LONGEST_LINE = 100_000
ALWAYS_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR")
PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")


@dataclass(frozen=True)
class Access:
    """One run's permissions and limits, on top of its agent's command and settings."""

    rules: tuple[str, ...] = ()
    """The permission rules that an operator gave the run's wake-up."""
    always: tuple[str, ...] = ()
    """The digests of the exact calls that an operator has allowed always."""
    only_rules: bool = False
    """True if the run carries untrusted text. Then only `rules` let it do more than read."""
    unasked: bool = False
    """True if an operator lets the ACP agent follow its own settings, without asking Wakeful."""
    data_folder: Path | None = None
    """Wakeful's data folder, which is hidden from the run apart from its own workspace."""
    left_alone: tuple[Path, ...] = ()
    """The person's checkouts, which a run in a worktree must not change."""
    for_commits: tuple[Path, ...] = ()
    """The folders that git must write to when a run in a worktree commits on its branch."""

    def hidden_from(self, folder: Path) -> list[Path]:
        """List the paths that a run in this folder must not read.

        A deny rule beats an allow rule, so the data folder can't be denied as a whole to a run in
        its own workspace. Its other entries and the other workspaces are then listed one by one.
        """
        data = self.data_folder
        if not data or not folder.is_relative_to(data):
            return [data] if data else []
        above = [each for each in folder.parents if each.is_relative_to(data)][-2:]
        return [e for level in above for e in level.iterdir() if not folder.is_relative_to(e)]


@dataclass
class CommandRunner(Runner):
    """Runs a command, with the prompt on standard input. Standard output is the reply."""

    name, label = "command", "Command"
    set_up_with: ClassVar[SetUpWith] = "command"

    command: tuple[str, ...]
    workspace: Path
    """The working directory when the brief has no `directory`."""
    passed_variables: tuple[str, ...] = ()
    access: Access = field(default_factory=Access, kw_only=True)

    def may_write(self, folder: Path, allowed_tools: list[str] | None) -> bool:
        """True if a run could change files, which must be assumed of an unknown program."""
        return True

    async def run(self, brief: Brief) -> Outcome:
        try:
            self.workspace.mkdir(parents=True, exist_ok=True)
            return await self.ask(brief)
        except GuardKilled:
            return Lost("The process that watched its command was killed.")
        except OSError as error:
            return Failed(f"Its command could not start: {error.strerror}.")

    async def ask(self, brief: Brief) -> Outcome:
        """Run the command, and record the lines of its standard error as steps."""
        unfinished = bytearray()

        def report(data: bytes) -> None:
            unfinished.extend(data)
            is_too_long = len(unfinished) > LONGEST_LINE
            end = len(unfinished) if is_too_long else unfinished.rfind(b"\n") + 1
            if end:
                self.supervisor.step("output", unfinished[:end].decode(errors="replace"))
                del unfinished[:end]

        where = self.environment(brief), self.folder_for(brief)
        finished = await run_program(self.command, brief.as_prompt(), *where, report)
        report(b"\n")
        return failure_of(finished) if finished.code else Reply(finished.output)

    def folder_for(self, brief: Brief) -> Path:
        return Path(brief.directory or self.workspace)

    def environment(self, brief: Brief) -> dict[str, str]:
        passed = environment_with([*self.own_variables(), *self.passed_variables])
        if not passed.keys().isdisjoint(PROXIES):  # The run's token must not go through a proxy.
            direct = passed.get("NO_PROXY") or passed.get("no_proxy")
            hosts = ",".join(filter(None, [direct, urlsplit(brief.url).hostname]))
            passed |= dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if direct == "*" else hosts)
        return passed | {"WAKEFUL_URL": brief.url, "WAKEFUL_TOKEN": brief.token}


def environment_with(names: Sequence[str]) -> dict[str, str]:
    """Build a minimal environment: the variables that every program needs, and these names."""
    wanted = (*ALWAYS_PASSED, *network_variables(), *names)
    return {name: os.environ[name] for name in wanted if name in os.environ}


def network_variables() -> list[str]:
    """Name the proxy and certificate variables, which a program behind a company's proxy needs."""
    has_a_proxy = any(name in os.environ for name in PROXIES)
    return [*PROXIES, *CERTIFICATES, *(("NO_PROXY", "no_proxy") if has_a_proxy else ())]


def failure_of(finished: Finished) -> Failed:
    ended = "exited with status" if finished.code > 0 else "was ended by signal"
    said = (finished.errors.strip() or finished.output.strip())[-500:]
    return Failed(f"Its command {ended} {abs(finished.code)}. {said}".strip())
