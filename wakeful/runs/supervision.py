"""The supervisor and the toolbox that are given to one attempt of a program or a model."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.db import Error, transaction

from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.db.connections import in_thread
from wakeful.runners.questions import ALWAYS, LARGEST_CALL, Question, Supervisor, Verdict, escaped
from wakeful.runs import state, steps
from wakeful.runs.record import record
from wakeful.tools.registry import Result, call_tool, tools_of
from wakeful.wakeups.models import IdempotencyKey
from wakeful.wakeups.policy import POLICIES

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.1
"""Steps that come this close together are written by one statement."""


class RunSupervisor(Supervisor):
    def __init__(self, run: Execution, secrets: Mapping[str, str], always: Sequence[str]) -> None:
        """`always` has the digests of the calls that the run's wake-up is always allowed."""
        self.run, self.secrets, self.always = run, secrets, always
        self.asked = run.asked
        self.unwritten: list[steps.NewStep] = []
        self.count = 0
        self.writer: asyncio.Task[None] | None = None

    def step(self, kind: str, title: str, detail: str = "") -> None:
        if not title.strip() or (self.count > steps.MOST_STEPS and kind not in steps.OWN_KINDS):
            return
        self.count += 1
        self.unwritten.append(steps.new_step(kind, title, detail, self.secrets))
        if not self.writer or self.writer.done():
            self.writer = asyncio.create_task(self._write())

    async def finish(self) -> None:
        """Write the last steps, so that they are stored before the run's result is."""
        if self.writer:
            await asyncio.shield(self.writer)

    async def decide(self, question: Question) -> Verdict:
        """Decide a call by the latest answer about the same call, or else by the wake-up's rules.

        A permission given once is valid only in the folder that it was given for.
        """
        same = [each for each in self.asked if question.tool and each.digest == question.digest]
        if same and not same[-1].is_allowed:
            return Verdict.REFUSED
        last = same[-1] if same and _may_be_made(same[-1]) else None
        if last and (last.allow == ALWAYS or last.folder == escaped(question.folder)):
            self.asked[self.asked.index(last)] = replace(last, is_used=True)
            with suppress(Error):
                if await in_thread(lambda: self._use(last)):
                    return Verdict.ALLOWED
        elif question.digest in self.always:
            return Verdict.ALLOWED
        may_ask = not state.why_not_ask(self.asked) and len(question.detail) <= LARGEST_CALL
        return Verdict.ASK if may_ask else Verdict.DENIED

    @transaction.atomic
    def _use(self, question: Question) -> bool:
        held = Execution.objects.running().filter(pk=self.run.pk, attempt=self.run.attempt)
        return bool(record([state.use_permission(run, question.id) for run in held.locked()]))

    async def _write(self) -> None:
        """Write the pending steps. After a database error, they wait for the next write."""
        while self.unwritten:
            await asyncio.sleep(GATHER_SECONDS)
            batch = self.unwritten[:]
            try:
                await in_thread(partial(steps.add, self.run, batch))
            except Error:
                logger.warning("Steps not written", extra={"ids": {"execution": self.run.id}})
                return
            del self.unwritten[: len(batch)]


def _may_be_made(question: Question) -> bool:
    return question.allow == ALWAYS or (question.is_allowed and not question.is_used)


@dataclass
class RunToolbox:
    caller: Caller

    def functions(self) -> list[dict[str, Any]]:
        is_keyed = bool(self.caller.execution and self.caller.execution.conversation_key)
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema(is_keyed),
            }
            for tool in tools_of(self.caller)
        ]

    async def call(self, name: str, arguments: object) -> Result:
        return await in_thread(lambda: self._call(str(name), arguments))

    def _call(self, name: str, arguments: object) -> Result:
        """Call a tool with an idempotency key, so a repeated call or attempt sets nothing twice."""
        prefix = f"{self.caller.execution}:"
        key = prefix + hashlib.sha256(ascii([name, arguments]).encode()).hexdigest()
        result = call_tool(self.caller, name, arguments, key)
        # Once the run has cancelled or changed a wake-up, setting it again is not a duplicate.
        for wakeup in (result[kind] for kind in POLICIES if kind in result):
            earlier = IdempotencyKey.objects.filter(wakeup=wakeup["id"], key__startswith=prefix)
            earlier.exclude(key=key).delete()
        return result
