"""The one interface of a runner."""

import asyncio
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass

from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Failed, Outcome, TooMuchOutput, timed_out

logger = logging.getLogger(__name__)


class Runner(ABC):
    """Runners are coroutines, so that a time-out or a /stop really ends the call."""

    @abstractmethod
    async def run(self, brief: Brief) -> Outcome:
        """Call the agent. When cancelled, leave nothing running."""

    async def call(self, brief: Brief) -> Outcome:
        """`run`, within its time, and never raising."""
        try:
            async with asyncio.timeout(brief.timeout_seconds):
                return await self.run(brief)
        except TimeoutError:
            return timed_out(brief.timeout_seconds)
        except TooMuchOutput:
            return Failed("It sent more than 8 MB.")
        except Exception as error:
            logger.exception("The runner of %s raised", brief.id)
            return Failed(f"Its runner raised {type(error).__name__}; the log has the cause.")


@dataclass(frozen=True)
class NoRunner(Runner):
    reason: str

    async def run(self, brief: Brief) -> Outcome:
        return Failed(self.reason)
