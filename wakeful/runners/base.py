"""The base class of all runners, and the two runners that call nothing."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Literal

from wakeful.errors import Invalid
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Attempt, Failed, Outcome, TooMuchOutput, timed_out
from wakeful.runners.questions import Supervisor

logger = logging.getLogger(__name__)

SetUpWith = Literal["command", "preset", "webhook_url", "model", "pull", ""]
ReportsCost = Literal["always", "never", "if it likes", "as tokens"]


class Runner(ABC):
    """Makes one attempt at a run. It is async, so that a timeout or a /stop can cancel the call."""

    name: ClassVar[str]
    label: ClassVar[str]
    set_up_with: ClassVar[SetUpWith]
    """The agent option that selects this runner, which also decides the fields it is built from."""
    reports_cost: ClassVar[ReportsCost] = "never"
    model_names: ClassVar[Literal["aliases", "its own", "any"]] = "any"
    """The names that a wake-up's `model` option may use."""
    is_a_model: ClassVar[bool] = False
    """True if a model answers. A model's blank reply may be a mistake, so it is no all-clear."""
    supervisor = Supervisor()

    @abstractmethod
    async def run(self, brief: Brief) -> Outcome:
        """Call the agent. When cancelled, leave nothing running."""

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        """Raise Invalid if this runner can't limit a run to these tools."""
        return

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        """Raise Invalid if this runner can't apply these permission rules to a wake-up's runs."""
        raise Invalid("Only coding agents take permission rules.")

    @classmethod
    def own_variables(cls) -> list[str]:
        """List the environment variables that are set and that the program needs for its model."""
        return []

    async def cut_off(self, brief: Brief) -> Attempt:
        """Return what is known of a cancelled call, such as its usage and session."""
        return Attempt()

    async def out_of_time(self, brief: Brief) -> Outcome:
        return timed_out(brief.timeout_seconds)

    async def call(self, brief: Brief) -> Outcome:
        """Run the agent within its timeout, and turn any exception into an outcome."""
        try:
            async with asyncio.timeout(brief.timeout_seconds):
                return await self.run(brief)
        except TimeoutError:
            return await self.out_of_time(brief)
        except TooMuchOutput:
            return Failed("It sent more than 8 MB.")
        except Exception as error:
            logger.exception("The runner of %s raised", brief.id)
            return Failed(f"Its runner raised {type(error).__name__}; the log has the cause.")


@dataclass
class NoRunner(Runner):
    """The runner of an agent that can't be called. Every run fails with `reason`."""

    name, label = "none", "None"
    set_up_with: ClassVar[SetUpWith] = ""
    reports_cost: ClassVar[ReportsCost] = "if it likes"

    reason: str

    async def run(self, brief: Brief) -> Outcome:
        return Failed(self.reason, is_final=True)


class PullRunner(NoRunner):
    """The runner of an agent whose own workers claim its runs. No dispatcher calls it."""

    name, label, set_up_with = "pull", "Pulls its work", "pull"
