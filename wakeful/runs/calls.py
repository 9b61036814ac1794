"""Preparing and making the call of each started run, with its brief, runner and hooks."""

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
from wakeful.db.connections import in_thread
from wakeful.db.faults import isolating
from wakeful.errors import NotFound
from wakeful.runners.base import NoRunner, Runner
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.command import CommandRunner
from wakeful.runners.model import ModelRunner
from wakeful.runners.outcomes import A, Asked, Failed, Lost, Outcome, Reply, masked
from wakeful.runs import sessions
from wakeful.runs.briefs import Briefing, briefings_for
from wakeful.runs.checkouts import Visit
from wakeful.runs.hooks import hooks_of
from wakeful.runs.programs import apply_grants, program_of, wakeups_of
from wakeful.runs.set_aside import set_aside
from wakeful.runs.settle import note_cut_off
from wakeful.runs.supervision import RunSupervisor, RunToolbox

logger = logging.getLogger(__name__)

REPORTED = "usage", "session", "changes", "memory"


class Call(NamedTuple):
    run: Execution
    briefing: Briefing
    runner: Runner
    past: sessions.Past
    notes: tuple[str, ...]

    async def make(self) -> Outcome:
        """Call the agent. The database is reached only through `in_thread`."""
        run, briefing, runner, hooks = self.run, self.briefing, self.runner, hooks_of(self.run)
        try:
            brief = await in_thread(briefing.whole) if briefing.large_event else briefing.brief
        except Error:
            return Lost("Its event could not be read from the database.")
        try:
            await hooks.before(run)
            model_key = runner.endpoint.key_variable if isinstance(runner, ModelRunner) else ""
            secrets = secrets_of(run, brief.token, model_key)
            if isinstance(runner, CommandRunner | ModelRunner):
                outcome = await self._supervised(brief, secrets)
            else:
                outcome = await runner.call(brief)
            if self.notes:
                outcome = replace(outcome, notes=(*self.notes, *outcome.notes))
            return await accept(run, outcome, secrets)
        finally:
            with suppress(Error, OSError):  # If this fails, retention removes the folder later.
                if run.conversation_key and run.workspace.exists():
                    await in_thread(lambda: remove_workspace_if_erased(run.conversation_id))

    async def _supervised(self, brief: Brief, secrets: dict[str, str]) -> Outcome:
        run, runner = self.run, self.runner
        always = runner.access.always if isinstance(runner, CommandRunner) else ()
        hidden = secrets | secrets_among(run.message.passwords)
        runner.supervisor = supervisor = RunSupervisor(run, hidden, always)
        try:
            if not (run.directory and isinstance(runner, CommandRunner)):
                return await runner.call(brief)
            return await Visit(run, runner, self.past).call(
                brief, lambda so_far: note_cut_off(run, _masked_and_priced(run, so_far, secrets))
            )
        finally:
            await supervisor.finish()


def prepare(started: Sequence[Execution], now: datetime) -> list[Call]:
    """Build the calls of these runs. A run whose call can't be built is set aside."""

    def calls_for(runs: Sequence[Execution]) -> list[Call]:
        briefings, pasts = briefings_for(runs, now), sessions.pasts_of(runs)
        has_models = any(run.agent.model_id for run in runs)
        aliases = list(ModelAlias.objects.all()) if has_models else []
        wakeups, calls = wakeups_of(runs), []
        for run, briefing in zip(runs, briefings, strict=True):
            runner, past = _runner_of(run, aliases), pasts.get(run.id, sessions.Past())
            wakeup = wakeups.get(run.wakeup_id or "")
            notes = apply_grants(run, runner, wakeup) if isinstance(runner, CommandRunner) else ()
            if isinstance(runner, CodingRunner):
                runner.session_totals, runner.last_turn = past.totals, past.last_turn
            calls.append(Call(run, briefing, runner, past, notes))
        return calls

    return isolating(
        started, calls_for, lambda run, e: set_aside(run.id, run.attempt, "brief its agent", e, now)
    )


async def accept(run: Execution, outcome: Outcome, secrets: dict[str, str]) -> Outcome:
    """Mask and price what an agent has answered, and give a reply or a question to its hooks.

    If a hook raises the run fails, and its cost still counts.
    """
    outcome = _masked_and_priced(run, outcome, secrets)
    hooks = hooks_of(run)
    try:
        if isinstance(outcome, Asked):
            return replace(outcome, question=await hooks.before_asking(run, outcome.question))
        return await hooks.after(run, outcome) if isinstance(outcome, Reply) else outcome
    except Exception as error:
        return replace(failure_of(run, error), **{n: getattr(outcome, n) for n in REPORTED})


def _masked_and_priced(run: Execution, attempt: A, secrets: dict[str, str]) -> A:
    attempt = masked(attempt, secrets | secrets_among(run.message.passwords))
    if not run.agent.has_prices:
        return attempt
    return replace(
        attempt, usage=attempt.usage.priced(run.agent.input_price, run.agent.output_price)
    )


def failure_of(run: Execution, error: BaseException) -> Failed:
    """Log an error that Wakeful itself raised during a call, and make it the run's outcome."""
    logger.error("A call raised", exc_info=error, extra={"ids": {"execution": run.id}})
    return Failed(f"Wakeful raised {type(error).__name__}; the log has the cause.", is_final=True)


def _runner_of(run: Execution, aliases: Sequence[ModelAlias]) -> Runner:
    """Build the runner from the settings of the run's agent."""
    agent = run.agent
    if run.directory and (fault := sessions.fault_of_folder(agent, run.directory)):
        return NoRunner(fault)
    if program := program_of(run):
        return program
    make: Callable[..., Runner] = agent.runner_class
    match agent.runner_class.set_up_with:
        case "webhook_url":
            return make(url=agent.webhook_url, secret=agent.webhook_secret)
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
