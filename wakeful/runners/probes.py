"""Ask an operator's command or URL for a yes or a no. Hooks and pre-checks use this."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from wakeful.errors import quote
from wakeful.runners.answers import text_of
from wakeful.runners.command import environment_with
from wakeful.runners.http import CallFailed, fetch
from wakeful.runners.outcomes import TooMuchOutput
from wakeful.runners.processes import run_program
from wakeful.words import duration_in_words

LARGEST_ANSWER = 1024 * 1024
JSON = {"content-type": "application/json"}
SAYS_NO = (404, 410, 412)


class Broken(Exception):
    """The probe answered neither yes nor no."""


@dataclass(frozen=True)
class Probe:
    """A command to run, or a URL to fetch if `command` is empty."""

    command: tuple[str, ...]
    url: str
    folder: Path
    seconds: int
    directory: Path | None = None
    """A person's folder to run the command in, instead of `folder`."""

    async def ask(self, question: str | None = None) -> tuple[bool, str]:
        """Return whether the probe says yes, and its output. Raises Broken if it says neither.

        Yes is exit status 0 or HTTP 2xx. No is exit status 1 or a status in SAYS_NO.
        """
        try:
            async with asyncio.timeout(self.seconds):
                says_yes, output = await (self._run if self.command else self._fetch)(question)
            if len(output) > LARGEST_ANSWER:
                raise TooMuchOutput
        except TimeoutError:
            raise Broken(f"it gave no answer in {duration_in_words(self.seconds)}.") from None
        except TooMuchOutput:
            raise Broken("it sent more than 1 MB.") from None
        except (OSError, CallFailed) as error:
            kind = error if isinstance(error, CallFailed) else type(error).__name__
            raise Broken(f"it could not be reached ({kind}).") from None
        return says_yes, output

    async def _run(self, question: str | None) -> tuple[bool, str]:
        self.folder.mkdir(parents=True, exist_ok=True)
        folder = self.directory or self.folder
        if not folder.is_dir():
            raise Broken(f"its folder {quote(str(folder), 200)} is gone.")
        finished = await run_program(self.command, question or "", environment_with(()), folder)
        # Many programs also exit with 1 when they crash, but then they write to standard error.
        if finished.code not in (0, 1) or (finished.code and finished.errors.strip()):
            said = quote(finished.errors.strip()[-200:], 200)
            raise Broken(f"it ended with status {finished.code}: {said}")
        return finished.code == 0, finished.output

    async def _fetch(self, question: str | None) -> tuple[bool, str]:
        method, headers = ("GET", {}) if question is None else ("POST", JSON)
        # The caller may be a web server's thread, whose event loop ends with this request.
        response = await fetch(
            method, self.url, LARGEST_ANSWER, is_alone=True, data=question, headers=headers
        )
        if not response.is_success and response.status not in SAYS_NO:
            raise Broken(f"it answered {response.status}.")
        return response.is_success, text_of(response.body, response.headers.get("content-type", ""))
