"""Log formatters that mask secrets, and write a record's `extra={"ids": {...}}` as fields."""

import json
import logging
import os
import re
from datetime import UTC, datetime

from wakeful.events import HOOKS
from wakeful.masking import SECRET_NAME, SHORTEST_PIECE, without_passwords, without_secrets
from wakeful.timing import rfc3339

PRIVATE_PATH = re.compile(f"({HOOKS}|/api/agents/[^/]+/conversations/).+", re.DOTALL)


def without_private_paths(record: logging.LogRecord) -> bool:
    """Shorten a failed request's path in the log, if it holds a webhook's token or a user's key."""
    record.msg, record.args = PRIVATE_PATH.sub(r"\1…", record.getMessage()), ()
    return True


class Masking(logging.Formatter):
    """Masks secrets in every line, since any library's error may quote a URL or a key."""

    def __init__(self) -> None:
        super().__init__()
        self.secrets = {
            name: value
            for name, value in os.environ.items()
            if SECRET_NAME.search(name) and value[SHORTEST_PIECE:] and not value.startswith("/")
        }

    def masked(self, text: str) -> str:
        return without_passwords(without_secrets(text, self.secrets))


class Text(Masking):
    def format(self, record: logging.LogRecord) -> str:
        return self.masked(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f" {name}={_word(value)}" for name, value in _ids(record).items())
        return (
            f"{_time(record)} {record.levelname} {record.name}: {record.message}{''.join(fields)}"
        )


class Json(Masking):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname.lower(), "logger": record.name}
        line |= {"message": record.getMessage(), **_ids(record)}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                name: self.masked(value) if isinstance(value, str) else value
                for name, value in line.items()
            },
            default=str,
        )


def _ids(record: logging.LogRecord) -> dict[str, str]:
    return {name: value for name, value in vars(record).get("ids", {}).items() if value}


def _time(record: logging.LogRecord) -> str:
    return rfc3339(datetime.fromtimestamp(record.created, UTC))


def _word(value: object) -> str:
    """Quote a value if it could be mistaken for several fields or lines."""
    text = str(value)
    return text if re.fullmatch(r"[\w:.+-]+", text) else json.dumps(text)
