"""Register Wakeful with an ACP agent by writing its plugin, and test that the agent works."""

import asyncio
import json
import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wakeful.errors import Conflict, Refusal
from wakeful.runners.acp.offers import Offer
from wakeful.runners.acp.programs import ANY, Profile
from wakeful.runners.coding.base import Report, Trouble
from wakeful.runners.coding.registration import Entry, Registry, hook_command
from wakeful.runners.outcomes import TooMuchOutput
from wakeful.words import listed

SERVER = re.compile(r'\{"command": .*"env": \{"WAKEFUL_HOME": ".*?(?<!\\)"\}\}')


@dataclass(frozen=True)
class AcpRegistry(Registry):
    profile: Profile
    try_out: Callable[[Mapping[str, str]], Coroutine[Any, Any, tuple[Offer, Report]]]

    @property
    def plugin_folder(self) -> Path:
        return self.profile.plugin_folder()

    def entry(self) -> Entry | None:
        with suppress(OSError, ValueError):
            if found := SERVER.search(next(iter(self._files())).read_text()):
                server = json.loads(found[0])
                line = " ".join([server["command"], *server["args"]])
                return Entry(line, server["env"]["WAKEFUL_HOME"])
        return None

    def add(self, command: Sequence[str], data_folder: str) -> None:
        files = self._files(command, data_folder)
        if (first := next(iter(files))).exists() and not self.entry():
            raise Conflict(f"{first} is not Wakeful's. Move it away, and connect again.")
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def remove(self) -> None:
        for path in reversed(self._files()):
            path.unlink(missing_ok=True)
            with suppress(OSError):  # Remove each parent folder that is now empty.
                for folder in path.parents[: len(path.parts) - len(self.plugin_folder.parts)]:
                    folder.rmdir()

    def add_plugin(self, data_folder: Path) -> str:
        """Do nothing: `add` has already written the plugin."""
        return ""

    def remove_plugin(self) -> None:
        pass

    def has_plugin(self, server: Sequence[str], data_folder: Path) -> bool:
        with suppress(OSError):
            files = self._files(server, str(data_folder))
            return all(path.read_text() == text for path, text in files.items())
        return False

    def sign_in_advice(self) -> str:
        report = self._trial[1]
        if report.error and report.trouble != Trouble.NOT_SIGNED_IN:
            raise Refusal(f"{self.program[0]} does not work as an ACP agent. {report.error}")
        return report.error.removeprefix("It is not signed in. ")

    def can_ask(self) -> bool:
        """True unless an unknown agent has no mode in which it asks for permission.

        A signed-out agent shows no modes, so it passes here, and its runs find out.
        """
        if self.profile is not ANY or self.sign_in_advice():
            return True
        return bool(self._trial[0].asking_mode)

    def lacks(self) -> str:
        offer, report = self._trial
        return listed(offer.lacks, "or") if offer.lacks and not report.error else ""

    @cached_property
    def _trial(self) -> tuple[Offer, Report]:
        try:
            return asyncio.run(self.try_out(self.run_environment))
        except TooMuchOutput:
            return Offer(), Report(error="It sent a line of more than 8 MB.")
        except OSError as error:
            return Offer(), Report(error=f"It could not start: {error.strerror}.")

    def _files(self, command: Sequence[str] = ("",), data_folder: str = "") -> dict[Path, str]:
        server = {"command": command[0], "args": command[1:], "env": {"WAKEFUL_HOME": data_folder}}
        files = self.profile.plugin(server, hook_command(Path(data_folder)))
        return {self.plugin_folder / name: text for name, text in files.items()}
