"""The one interface of a runner."""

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
    """Makes one attempt. Runners are coroutines, so that a time-out or a /stop ends the call."""

    name: ClassVar[str]
    label: ClassVar[str]
    set_up_with: ClassVar[SetUpWith]
    """The option that gives an agent this runner, and so the fields that the runner is made of."""
    reports_cost: ClassVar[ReportsCost] = "never"
    model_names: ClassVar[Literal["aliases", "its own", "any"]] = "any"
    """What a wake-up's `model` may be."""
    is_a_model: ClassVar[bool] = False
    """A model may answer with nothing by mistake, so its blank answer is no all-clear."""
    supervisor = Supervisor()

    @abstractmethod
    async def run(self, brief: Brief) -> Outcome:
        """Call the agent. When cancelled, leave nothing running."""

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        """Raises Invalid if a run can't be limited to these tools."""
        return

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        """Raises Invalid if one wake-up's runs can't be given these permissions."""
        raise Invalid("Only coding agents take permission rules.")

    @classmethod
    def own_variables(cls) -> list[str]:
        """Name the variables, of those that are set, by which its program reaches its model."""
        return []

    async def cut_off(self, brief: Brief) -> Attempt:
        """Give what is known of a call that was cancelled."""
        return Attempt()

    async def out_of_time(self, brief: Brief) -> Outcome:
        return timed_out(brief.timeout_seconds)

    async def call(self, brief: Brief) -> Outcome:
        """Run within the time-out, never raising."""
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
    """Stands in where the agent can't be called, and says why."""

    name, label = "none", "None"
    set_up_with: ClassVar[SetUpWith] = ""
    reports_cost: ClassVar[ReportsCost] = "if it likes"

    reason: str

    async def run(self, brief: Brief) -> Outcome:
        return Failed(self.reason, is_final=True)


class PullRunner(NoRunner):
    """Its agent's own workers claim its runs, so no dispatcher takes them."""

    name, label, set_up_with = "pull", "Pulls its work", "pull"
