"""Making the calls of runs that have started: each with its brief, its runner and its hooks."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db import Error

from wakeful.accounts.aliases import find_alias
from wakeful.accounts.models import ModelAlias
from wakeful.api.inputs import tidy_name
from wakeful.auth.callers import Caller
from wakeful.auth.keyed import remove_workspace_if_erased
from wakeful.auth.secrets import secrets_among, secrets_of
from wakeful.conversations.models import Execution
from wakeful.db.faults import isolating
from wakeful.db.threads import in_thread
from wakeful.errors import NotFound
from wakeful.runners.base import NoRunner, Runner
from wakeful.runners.model import ModelRunner
from wakeful.runners.outcomes import Failed, Lost, Outcome, Reply, masked
from wakeful.runs import sessions
from wakeful.runs.briefs import Briefing, briefings_for
from wakeful.runs.hooks import hooks_of
from wakeful.runs.set_aside import set_aside
from wakeful.runs.toolbox import RunToolbox
from wakeful.tools.registry import TOOLS

logger = logging.getLogger(__name__)


class Call(NamedTuple):
    run: Execution
    briefing: Briefing
    runner: Runner

    async def make(self) -> Outcome:
        """Call the agent. The database is reached only through `in_thread`."""
        run, briefing, hooks = self.run, self.briefing, hooks_of(self.run)
        try:
            brief = await in_thread(briefing.whole) if briefing.large_event else briefing.brief
        except Error:
            return Lost("Its event could not be read from the database.")
        try:
            await hooks.before(run)
            outcome = await self.runner.call(brief)
            model_key = (
                self.runner.endpoint.key_variable if isinstance(self.runner, ModelRunner) else ""
            )
            return await accept(run, outcome, secrets_of(run.agent, brief.token, model_key))
        finally:
            with suppress(Error, OSError):  # Retention then removes the folder.
                if run.conversation_key and run.workspace.exists():
                    await in_thread(lambda: remove_workspace_if_erased(run.conversation_id))


def prepare(started: Sequence[Execution], now: datetime) -> list[Call]:
    """Make the calls ready. A run whose call can't be made ready is set aside."""

    def calls_for(runs: Sequence[Execution]) -> list[Call]:
        briefings, pasts = briefings_for(runs, now), sessions.pasts_of(runs)
        has_models = any(run.agent.model_id for run in runs)
        aliases = list(ModelAlias.objects.all()) if has_models else []
        return [
            Call(run, briefing, _runner_of(run, pasts.get(run.id, sessions.Past()), aliases))
            for run, briefing in zip(runs, briefings, strict=True)
        ]

    return isolating(
        started, calls_for, lambda run, e: set_aside(run.id, run.attempt, "brief its agent", e, now)
    )


async def accept(run: Execution, outcome: Outcome, secrets: dict[str, str]) -> Outcome:
    """Mask and price what an agent has answered, and give a reply to its hooks.

    If a hook raises the run fails, and its cost still counts.
    """
    outcome = masked(outcome, secrets | secrets_among(run.message.passwords))
    if run.agent.has_prices:
        usage = outcome.usage.priced(run.agent.input_price, run.agent.output_price)
        outcome = replace(outcome, usage=usage)
    if not isinstance(outcome, Reply):
        return outcome
    try:
        return await hooks_of(run).after(run, outcome)
    except Exception as error:
        return replace(failure_of(run, error), usage=outcome.usage, session=outcome.session)


def failure_of(run: Execution, error: BaseException) -> Failed:
    """Log an error that Wakeful itself raised during a call, and make it the run's outcome."""
    logger.error("A call raised", exc_info=error, extra={"ids": {"execution": run.id}})
    return Failed(f"Wakeful raised {type(error).__name__}; the log has the cause.", is_final=True)


def _runner_of(run: Execution, past: sessions.Past, aliases: Sequence[ModelAlias]) -> Runner:
    """Make the runner out of what the run's agent is set up with."""
    agent = run.agent
    if run.directory and (fault := sessions.fault_of_folder(agent, run.directory)):
        return NoRunner(fault)
    make: Callable[..., Runner] = agent.runner_class
    match agent.runner_class.set_up_with:
        case "webhook_url":
            return make(url=agent.webhook_url, secret=agent.webhook_secret)
        case "command":
            return make(tuple(agent.command), run.workspace, tuple(agent.pass_env))
        case "preset":
            program = tuple(agent.command), run.workspace, tuple(agent.pass_env)
            return make(*program, tuple(TOOLS), past.totals, past.last_turn)
        case "model":
            name = tidy_name(run.model)
            known = (a for a in aliases if (a.name == name if name else a.pk == agent.model_id))
            try:
                alias = next(known, None) or find_alias(name)
            except NotFound as error:
                return NoRunner(error.detail)
            return make(endpoint=alias.as_endpoint(), toolbox=RunToolbox(Caller(agent, run)))
    remedy = f"wakeful agent update {agent} --command CMD"
    return NoRunner(f"It has no runner. Give it one, as in `{remedy}`.")
