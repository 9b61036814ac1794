"""Wakeful's tools, as the model runner calls them during one run."""

import hashlib
from dataclasses import dataclass
from typing import Any

from wakeful.auth.callers import Caller
from wakeful.db.threads import in_thread
from wakeful.tools.calls import call_tool
from wakeful.tools.registry import Result, tools_of
from wakeful.wakeups.models import IdempotencyKey
from wakeful.wakeups.policy import POLICIES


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
        """Each call has a key, so that a repeated call or a repeated attempt sets nothing twice."""
        prefix = f"{self.caller.execution}:"
        key = prefix + hashlib.sha256(ascii([name, arguments]).encode()).hexdigest()
        result = call_tool(self.caller, name, arguments, key)
        # Once the run has cancelled or changed a wake-up, to set the same again is no repeat.
        for wakeup in (result[kind] for kind in POLICIES if kind in result):
            earlier = IdempotencyKey.objects.filter(wakeup=wakeup["id"], key__startswith=prefix)
            earlier.exclude(key=key).delete()
        return result
