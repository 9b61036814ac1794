"""An agent that is a program on this host."""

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
    """What one run may do and reach, besides what its agent's command and settings say."""

    rules: tuple[str, ...] = ()
    """The permission rules that an operator gave its wake-up."""
    always: tuple[str, ...] = ()
    """The digests of the exact calls that an operator has allowed it for good."""
    only_rules: bool = False
    """Set if it carries a stranger's text. Then only those rules let it do more than read."""
    unasked: bool = False
    """Set if an operator lets its ACP agent work by that agent's own settings."""
    data_folder: Path | None = None
    """It is kept out of this, apart from its own workspace."""
    left_alone: tuple[Path, ...] = ()
    """For a run in a worktree: the person's checkouts."""
    for_commits: tuple[Path, ...] = ()
    """For a run in a worktree: the folders that git writes to for a commit on its branch."""

    def hidden_from(self, folder: Path) -> list[Path]:
        """A denial beats a rule that allows, so for a run in its own workspace the rest of the data
        folder, and the other agents' workspaces, are named singly.
        """
        if not (data := self.data_folder) or not folder.is_relative_to(data):
            return [data] if data else []
        above = [each for each in folder.parents if each.is_relative_to(data)][-2:]
        return [e for level in above for e in level.iterdir() if not folder.is_relative_to(e)]


@dataclass
class CommandRunner(Runner):
    """The prompt goes to standard input, and standard output is the reply."""

    name, label = "command", "Command"
    set_up_with: ClassVar[SetUpWith] = "command"

    command: tuple[str, ...]
    workspace: Path
    """Where it runs when the brief has no directory."""
    passed_variables: tuple[str, ...] = ()
    access: Access = field(default_factory=Access, kw_only=True)

    def may_write(self, folder: Path, allowed_tools: list[str] | None) -> bool:
        """Whether a run could change files. Of a program that Wakeful doesn't know, it could."""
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
        """What a plain command writes to standard error are its steps."""
        unfinished = bytearray()

        def report(data: bytes) -> None:
            unfinished.extend(data)
            is_a_flood = len(unfinished) > LONGEST_LINE
            if end := len(unfinished) if is_a_flood else unfinished.rfind(b"\n") + 1:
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
    """Give a program's small environment: what every program needs, and these variables."""
    wanted = (*ALWAYS_PASSED, *network_variables(), *names)
    return {name: os.environ[name] for name in wanted if name in os.environ}


def network_variables() -> list[str]:
    """Behind a company's proxy, nothing is reached without these."""
    has_a_proxy = any(name in os.environ for name in PROXIES)
    return [*PROXIES, *CERTIFICATES, *(("NO_PROXY", "no_proxy") if has_a_proxy else ())]


def failure_of(finished: Finished) -> Failed:
    ended = "exited with status" if finished.code > 0 else "was ended by signal"
    said = (finished.errors.strip() or finished.output.strip())[-500:]
    return Failed(f"Its command {ended} {abs(finished.code)}. {said}".strip())
