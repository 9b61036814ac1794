"""The outcomes of calling an agent, with their usage and session."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from wakeful.masking import without_passwords, without_secrets
from wakeful.runners.questions import Question
from wakeful.words import duration_in_words

LARGEST_OUTPUT = 8 * 1024 * 1024
"""In bytes. An agent that sends more is stopped, and its attempt fails."""


class TooMuchOutput(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    """Cost and token counts. Each is None unless the agent reports it."""

    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @classmethod
    def reported(
        cls, cost_usd: object = None, input_tokens: object = None, output_tokens: object = None
    ) -> "Usage":
        """Build a Usage from an agent's figures. A bad one is dropped, and fails nothing."""
        tokens = (figure_in(each, 1e12) for each in (input_tokens, output_tokens))
        return cls(figure_in(cost_usd, 1e6), *(None if n is None else int(n) for n in tokens))

    def priced(self, input_price: float | None, output_price: float | None) -> "Usage":
        """Fill in an unknown cost from the token counts. The prices are per million tokens."""
        has_prices = (input_price, output_price) != (None, None)
        if self.cost_usd is not None or self.input_tokens is None or not has_prices:
            return self
        input_cost = self.input_tokens * (input_price or 0)
        output_cost = (self.output_tokens or 0) * (output_price or 0)
        return replace(self, cost_usd=figure_in((input_cost + output_cost) / 1e6, 1e6))

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(*map(_difference, astuple(self), astuple(earlier)))


@dataclass(frozen=True)
class Session:
    """A coding agent's own record of a conversation, which a later run resumes."""

    id: str
    totals: Usage = Usage()
    """The usage since the session began. Coding agents report these totals, not a run's share."""
    was_open: bool = False
    """True if this is a fork of a session that a person had open."""


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """The fields that all outcomes share."""

    usage: Usage = Usage()
    session: Session | None = None
    notes: tuple[str, ...] = ()
    """Remarks for people about the run, such as a tool that it was denied."""
    was_denied: bool = False
    """True if a call was denied and nobody could be asked. A note names the call."""
    changes: dict[str, Any] | None = None
    """The commits and file changes that the attempt made in its repository."""
    memory: dict[str, Any] | None = None
    """State that is saved for the next run in the same thread."""


@dataclass(frozen=True)
class Reply(Attempt):
    text: str
    done: bool = False
    again_in_seconds: float | None = None
    """`again_in_seconds` and `done` apply only in a loop."""
    is_all_clear: bool = False
    """True if the text is empty because there is nothing to report, and not for another reason."""


@dataclass(frozen=True)
class Deferred(Attempt):
    """The agent has taken the work, and will post its reply later."""


@dataclass(frozen=True)
class Failed(Attempt):
    """The agent failed. The run is retried only if its wake-up has `retries`."""

    error: str
    is_final: bool = False
    """True if the fault is not the agent's, so that `retries` would not help."""
    retry_after: float | None = None
    """The seconds to wait before a retry, if the agent says that the error is temporary."""


@dataclass(frozen=True)
class TimedOut(Failed):
    """The agent gave no answer in time, so it is not known whether it can be reached."""


@dataclass(frozen=True)
class Unreachable(Attempt):
    """The agent never received the run, so a retry is safe."""

    error: str
    """A message in Wakeful's own words, safe to show to anyone who can see the agent."""
    retry_after: float = 0
    detail: str = ""
    """The other side's error text. It may quote the run, so it is stored only on the run."""


@dataclass(frozen=True)
class Lost(Attempt):
    """The attempt broke off, perhaps with work done. It is retried up to `max_attempts`."""

    error: str
    is_cut_off: bool = False
    """True if the agent's side broke off, and not Wakeful's worker."""


@dataclass(frozen=True)
class Limited(Attempt):
    """The agent has reached its plan's usage limit. All of its runs wait for the reset."""

    resets_at: datetime | None = None
    has_begun: bool = False


@dataclass(frozen=True)
class Asked(Attempt):
    """The agent has stopped to ask a question. The run resumes once a person has answered."""

    question: Question


@dataclass(frozen=True)
class Moved(Attempt):
    """The agent needs to write where it may not, so the run continues at once in a worktree."""


Outcome = Reply | Asked | Moved | Deferred | Failed | Unreachable | Lost | Limited
A = TypeVar("A", bound=Attempt)


def masked(outcome: A, secrets: Mapping[str, str]) -> A:
    """Mask these secrets, and passwords in URLs, in all the text of an outcome."""

    def mask(said: str, may_be_cut: bool = True) -> str:
        return without_passwords(without_secrets(said, secrets, may_be_cut))

    changes: dict[str, Any] = {
        name: mask(said, may_be_cut=name != "text")
        for name in ("text", "error", "detail")
        if (said := getattr(outcome, name, ""))
    }
    if isinstance(outcome, Asked):
        changes["question"] = outcome.question.masked(secrets)
    if outcome.changes:
        changes["changes"] = outcome.changes | {
            name: [each | {key: mask(each[key])} for each in outcome.changes[name]]
            for name, key in (("commits", "subject"), ("files", "path"))
        }
    return replace(outcome, notes=tuple(map(mask, outcome.notes)), **changes)


def timed_out(seconds: int) -> TimedOut:
    return TimedOut(f"It timed out after {duration_in_words(seconds)}.")


def _difference(total: Any, before: Any) -> Any:
    """Subtract `before` from a running total. A total that has fallen was restarted from zero."""
    return total if total is None or total < (before or 0) else total - (before or 0)


def figure_in(value: object, bound: float) -> float | None:
    """Parse a number or a numeric string. Return None unless 0 <= number < bound."""
    try:
        figure = float(str(value).strip().removeprefix("$"))
    except ValueError:
        return None
    return figure if 0 <= figure < bound else None
