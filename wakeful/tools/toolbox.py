import hashlib
from dataclasses import dataclass
from typing import Any

from wakeful.conversations.auth.callers import Caller
from wakeful.db.threads import in_thread
from wakeful.tools.calls import call_tool
from wakeful.tools.registry import Result, tools_of


@dataclass
class ExecutionToolbox:
    """The tools of one execution, for the model runner."""

    caller: Caller

    def __post_init__(self) -> None:
        self.tools = tools_of(self.caller)  # Now: the runner's thread may not use the database.

    def functions(self) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in self.tools
        ]

    async def call(self, name: str, arguments: object) -> Result:
        # So that a repeated call, or a repeated attempt at the execution, sets nothing twice.
        key = hashlib.sha256(ascii([self.caller.execution, name, arguments]).encode()).hexdigest()
        return await in_thread(lambda: call_tool(self.caller, str(name), arguments, key))
