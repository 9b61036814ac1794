"""An ACP agent's capabilities, and the errors that it answers with."""

import re
from dataclasses import dataclass, field
from typing import Any

from wakeful.runners.coding.base import Event, Trouble
from wakeful.runners.http import is_passing

ASKING_MODES = ("default", "manual", "approve", "read-only")
"""The names that agents give the mode in which they ask for permission. ACP has no standard one."""
NOT_SIGNED_IN = re.compile(r"\b401\b|unauthori[sz]ed|authentication|api.key", re.IGNORECASE)
RATE_LIMIT = re.compile(
    r"(status|code|http)\W{1,3}429\b|(rate|usage).?limit|too many requests|resource.exhausted"
    r"|(exhausted|exceeded) your.{0,20} quota",
    re.IGNORECASE,
)
UNREACHABLE = re.compile(
    r"cannot connect|connection error|fetch failed|overloaded|ECONN|ENOTFOUND|ETIMEDOUT"
    r"|\b5(0[0234]|29)\b",
    re.IGNORECASE,
)
AUTH_REQUIRED = -32000


class Gone(Exception):
    """The program has exited, or has misbehaved and must be stopped."""


class Declined(Exception):
    """The agent has answered a request with an error."""

    def __init__(self, code: object, message: str, data: object) -> None:
        values = data.values() if isinstance(data, dict) else ()
        details = dict.fromkeys(v for v in values if isinstance(v, str) and v not in message)
        super().__init__(" ".join([message, *details])[:2000])
        self.code = code

    @property
    def trouble_by_code(self) -> Trouble | None:
        """The kind of error, by its code alone. Some agents use their model's HTTP status."""
        if self.code in (AUTH_REQUIRED, 401, 429):
            return Trouble.USAGE_LIMIT if self.code == 429 else Trouble.NOT_SIGNED_IN
        return Trouble.PASSING if isinstance(self.code, int) and is_passing(self.code) else None

    @property
    def trouble(self) -> Trouble | None:
        """The kind of error, by its code or else its message, since agents agree on few codes."""
        signs = {
            Trouble.USAGE_LIMIT: RATE_LIMIT,
            Trouble.NOT_SIGNED_IN: NOT_SIGNED_IN,
            Trouble.PASSING: UNREACHABLE,
        }
        by_words = (trouble for trouble, sign in signs.items() if sign.search(str(self)))
        return self.trouble_by_code or next(by_words, None)


@dataclass
class Offer:
    """An agent's capabilities, from its responses to `initialize` and to opening a session."""

    greeting: Event = field(default_factory=dict)
    session: Event = field(default_factory=dict)

    @property
    def can_load(self) -> bool:
        return bool(value_at(self.greeting, "agentCapabilities", "loadSession"))

    @property
    def resuming(self) -> str | None:
        """The ACP method that continues a session, if any. `session/load` also replays history."""
        if (
            value_at(self.greeting, "agentCapabilities", "sessionCapabilities", "resume")
            is not None
        ):
            return "session/resume"
        return "session/load" if self.can_load else None

    @property
    def takes_an_address(self) -> bool:
        return bool(value_at(self.greeting, "agentCapabilities", "mcpCapabilities", "http"))

    @property
    def how_to_sign_in(self) -> str:
        methods = objects_in(self.greeting.get("authMethods"))
        ways = [str(each.get("description") or each.get("name"))[:100] for each in methods[:4]]
        return f"It offers: {'; '.join(ways)}." if ways else ""

    @property
    def asking_mode(self) -> tuple[str, Event] | None:
        """The request that puts the session in a mode that asks for permission, if it has one."""
        modes = [
            each.get("id") for each in objects_in(value_at(self.session, "modes", "availableModes"))
        ]
        option = self._option("mode")
        values = [each.get("value") for each in objects_in(option.get("options"))]
        for mode in ASKING_MODES:
            if mode in modes:
                return "session/set_mode", {"modeId": mode}
            if mode in values:
                return "session/set_config_option", {"configId": option.get("id"), "value": mode}
        return None

    def choosing(self, model: str) -> tuple[str, Event] | None:
        """Return the request that selects this model, or None if the agent offers no choice."""
        if option := self._option("model"):
            return "session/set_config_option", {"configId": option.get("id"), "value": model}
        return ("session/set_model", {"modelId": model}) if self.session.get("models") else None

    @property
    def lacks(self) -> list[str]:
        needs: dict[str, object] = {
            "sessions that outlast a run": self.resuming,
            "choice of model": self.choosing(""),
        }
        needs["way to copy a session"] = self.can_load or not self.resuming
        return [name for name, is_there in needs.items() if not is_there]

    def _option(self, category: str) -> Event:
        options = objects_in(self.session.get("configOptions"))
        return next((each for each in options if each.get("category") == category), {})


def value_at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects_in(value: object) -> list[Event]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
