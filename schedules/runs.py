"""Round each scheduled run: its receipt, the silence marker, and the response hook."""

import asyncio
import logging
from dataclasses import fields, replace

from django.conf import settings

from schedules.hooks import ask_hook, response_event
from schedules.receipts import write_receipt
from wakeful.auth.keyed import remove_workspace_if_erased
from wakeful.bridges.base import service_of
from wakeful.bridges.receipts import ids_of
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.db.threads import in_thread
from wakeful.runners.outcomes import Attempt, Failed, Outcome, Reply
from wakeful.runners.probes import Broken
from wakeful.runners.questions import Question
from wakeful.runs.hooks import RunHooks, findings_in, says_unchanged, without_markers

logger = logging.getLogger(__name__)

WITHHELD = "The response hook has withheld its words."


class ScheduleRunHooks(RunHooks):
    async def before(self, execution: Execution) -> None:
        await _leave_receipt(execution)

    async def after(self, execution: Execution, reply: Reply) -> Outcome:
        reply = without_markers(execution, reply)
        text: str | None = reply.text
        is_a_marker = execution.silent and says_unchanged(reply.text)
        if text and not is_a_marker and (hook := settings.WAKEFUL_HOOK_RESPONSE):
            try:
                text = await ask_hook(hook, response_event(execution), text)
            except Broken as error:
                # It may be there to keep secrets out, so the reply is not posted without it.
                failed = Failed(f"The response hook failed: {error}", is_final=True)
                return replace(failed, **{e.name: getattr(reply, e.name) for e in fields(Attempt)})
        result = "suppressed" if text is None else "reported"
        if text is not None and not (text := findings_in(text)):
            result = "no_report"
        await _leave_receipt(execution, result, text or "")
        is_all_clear = reply.is_all_clear or bool(reply.text and result == "no_report")
        return replace(reply, text=text or "", is_all_clear=is_all_clear)

    async def before_asking(self, execution: Execution, question: Question) -> Question:
        """The agent's own words go through the hook. A call must be shown exactly as it is."""
        if not (question.text and (hook := settings.WAKEFUL_HOOK_RESPONSE)):
            return question
        try:
            text = await ask_hook(hook, response_event(execution), question.text)
        except Broken as error:
            return replace(question, text=f"{WITHHELD} It failed: {error}", options=[])
        return (
            replace(question, text=text) if text else replace(question, text=WITHHELD, options=[])
        )


async def _leave_receipt(
    execution: Execution, result: str | None = None, text: str | None = None
) -> None:
    if execution.silent:
        ids = None
        if service_of(execution.conversation_id):
            ids = await in_thread(lambda: ids_of(execution, may_wait=bool(result)))
        try:
            await asyncio.to_thread(write_receipt, execution, clock.now(), result, text, ids)
        except OSError as error:
            logger.error("The receipt of %s could not be written: %s", execution, error)
        if execution.conversation_key:
            await in_thread(lambda: remove_workspace_if_erased(execution.conversation_id))
