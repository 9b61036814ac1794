"""What can come of calling an agent, or its model."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from wakeful.masking import without_passwords, without_secrets
from wakeful.runners.questions import Question
from wakeful.words import duration_in_words

LARGEST_OUTPUT = 8 * 1024 * 1024
"""Bytes. An agent that sends more is cut off, and has failed."""


class TooMuchOutput(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    """As far as the agent reports it."""

    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @classmethod
    def reported(
        cls, cost_usd: object = None, input_tokens: object = None, output_tokens: object = None
    ) -> "Usage":
        """A figure that makes no sense is not worth losing the reply for."""
        tokens = (figure_in(each, 1e12) for each in (input_tokens, output_tokens))
        return cls(figure_in(cost_usd, 1e6), *(None if n is None else int(n) for n in tokens))

    def priced(self, input_price: float | None, output_price: float | None) -> "Usage":
        """Work out the cost from the tokens, at these prices for a million, if none is known."""
        has_prices = (input_price, output_price) != (None, None)
        if self.cost_usd is not None or self.input_tokens is None or not has_prices:
            return self
        cost = self.input_tokens * (input_price or 0) + (self.output_tokens or 0) * (
            output_price or 0
        )
        return replace(self, cost_usd=figure_in(cost / 1e6, 1e6))

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(*map(_difference, astuple(self), astuple(earlier)))


@dataclass(frozen=True)
class Session:
    """A coding agent's own record of a conversation, which a later run resumes."""

    id: str
    totals: Usage = Usage()
    """What it has used since it began, which is what the programs report."""
    was_open: bool = False
    """Set if it is a fork of a session that a person had open."""


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """What any outcome may report besides itself."""

    usage: Usage = Usage()
    session: Session | None = None
    notes: tuple[str, ...] = ()
    """What a person should know about the run, such as a tool that it was denied."""
    was_denied: bool = False
    """Set if it was kept from something, and nobody could be asked. A note says from what."""
    changes: dict[str, Any] | None = None
    """What it did to its repository."""
    memory: dict[str, Any] | None = None
    """What the next run of its thread needs to know of it."""


@dataclass(frozen=True)
class Reply(Attempt):
    text: str
    done: bool = False
    again_in_seconds: float | None = None
    """This and `done` mean something only in a loop."""
    is_all_clear: bool = False
    """Set if it has no text because there is nothing to report, and not for another reason."""


@dataclass(frozen=True)
class Deferred(Attempt):
    """The agent has taken the work, and will post its reply later."""


@dataclass(frozen=True)
class Failed(Attempt):
    """The agent's own error. Tried again only if its wake-up has `retries`."""

    error: str
    is_final: bool = False
    """Set if the fault is not the agent's, so that `retries` would not help."""
    retry_after: float | None = None
    """Set if the agent calls the trouble passing: the seconds until the run is tried again."""


@dataclass(frozen=True)
class TimedOut(Failed):
    """The agent gave no answer in time, so it is not known whether it can be reached."""


@dataclass(frozen=True)
class Unreachable(Attempt):
    """The agent never began, so calling again is safe."""

    error: str
    """Wakeful's own words, which anyone who knows the agent may read."""
    retry_after: float = 0
    detail: str = ""
    """What the other side said. It may quote the run, so it is kept with the run alone."""


@dataclass(frozen=True)
class Lost(Attempt):
    """The agent may have done some of the work. Repeated up to its `max_attempts`."""

    error: str
    is_cut_off: bool = False
    """Set if the agent's side broke off, and not Wakeful's worker."""


@dataclass(frozen=True)
class Limited(Attempt):
    """The agent's plan has reached a usage limit. All of its work waits for the reset."""

    resets_at: datetime | None = None
    has_begun: bool = False


@dataclass(frozen=True)
class Asked(Attempt):
    """The agent has stopped, to go on once a person has answered."""

    question: Question


@dataclass(frozen=True)
class Moved(Attempt):
    """The agent wants to write where it may not, so it goes on at once in a worktree."""


Outcome = Reply | Asked | Moved | Deferred | Failed | Unreachable | Lost | Limited
A = TypeVar("A", bound=Attempt)


@dataclass(frozen=True)
class Completion:
    """One answer of a model, which may ask for tools before it replies."""

    text: str
    tool_calls: list[dict[str, Any]]
    input_tokens: int | None
    output_tokens: int | None
    message: dict[str, Any]
    """As it was received. Some endpoints need their own fields back, such as the reasoning."""
    finish_reason: str | None


def masked(outcome: A, secrets: Mapping[str, str]) -> A:
    """Take these secrets, and passwords in addresses, out of all that the agent has said."""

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
    """A total that has fallen was counted anew, from zero."""
    return total if total is None or total < (before or 0) else total - (before or 0)


def figure_in(value: object, bound: float) -> float | None:
    """The number, also from a string, if it is from 0 to below the bound."""
    try:
        figure = float(str(value).strip().removeprefix("$"))
    except ValueError:
        return None
    return figure if 0 <= figure < bound else None
