"""The five things that can come of calling an agent."""

from dataclasses import dataclass

from wakeful.timing.words import duration_in_words

LARGEST_OUTPUT = 8 * 1024 * 1024
"""Bytes. An agent that sends more is cut off, and has failed."""
TOO_MUCH_OUTPUT = "It sent more than 8 MB."


@dataclass(frozen=True)
class Reply:
    text: str
    cost_usd: float | None = None


@dataclass(frozen=True)
class Deferred:
    """The agent has taken the work, and will post its reply later."""


@dataclass(frozen=True)
class Failed:
    """The agent's own error. Final."""

    error: str
    cost_usd: float | None = None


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


def timed_out(seconds: int) -> Failed:
    return Failed(f"It timed out after {duration_in_words(seconds)}.")
