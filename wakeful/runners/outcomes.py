"""What can come of calling an agent, or its model."""

from dataclasses import dataclass
from typing import Any

from wakeful.timing.words import duration_in_words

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
        tokens = (_figure(each, 1e12) for each in (input_tokens, output_tokens))
        return cls(_figure(cost_usd, 1e6), *(None if n is None else int(n) for n in tokens))


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = Usage()


@dataclass(frozen=True)
class Deferred:
    """The agent has taken the work, and will post its reply later."""


@dataclass(frozen=True)
class Failed:
    """The agent's own error. Final."""

    error: str
    usage: Usage = Usage()


@dataclass(frozen=True)
class Unreachable:
    """The agent never began, so calling again is safe."""

    error: str
    retry_after: float = 0


@dataclass(frozen=True)
class Lost:
    """The agent may have done some of the work. Repeated up to its `max_attempts`."""

    error: str


Outcome = Reply | Deferred | Failed | Unreachable | Lost


@dataclass(frozen=True)
class Completion:
    """One answer of a model, which may ask for tools before it replies."""

    text: str
    tool_calls: list[dict[str, Any]]
    input_tokens: int | None
    output_tokens: int | None


def timed_out(seconds: int) -> Failed:
    return Failed(f"It timed out after {duration_in_words(seconds)}.")


def _figure(value: object, bound: float) -> float | None:
    try:
        figure = float(str(value).strip().removeprefix("$"))
    except ValueError:
        return None
    return figure if 0 <= figure < bound else None
