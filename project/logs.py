"""One line for each record. Its `extra={"ids": {...}}` become fields."""

import json
import logging
import re
from datetime import UTC, datetime

from wakeful.events import HOOKS
from wakeful.timing import rfc3339


def without_hook_secrets(record: logging.LogRecord) -> bool:
    """Django logs the path of a request that fails, and that of a source is its secret."""
    record.msg, record.args = re.sub(f"{HOOKS}\\S+", f"{HOOKS}…", record.getMessage()), ()
    return True


class Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f" {name}={_word(value)}" for name, value in _ids(record).items())
        return (
            f"{_time(record)} {record.levelname} {record.name}: {record.message}{''.join(fields)}"
        )


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname.lower(), "logger": record.name}
        line |= {"message": record.getMessage(), **_ids(record)}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def _ids(record: logging.LogRecord) -> dict[str, str]:
    return {name: value for name, value in vars(record).get("ids", {}).items() if value}


def _time(record: logging.LogRecord) -> str:
    return rfc3339(datetime.fromtimestamp(record.created, UTC))


def _word(value: object) -> str:
    """Quoted where it could pass for more fields, or another line."""
    return text if re.fullmatch(r"[\w:.+-]+", text := str(value)) else json.dumps(text)
