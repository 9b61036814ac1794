"""Parse an agent's answer, which is a webhook's response or a request to /complete."""

import json
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import Any

from wakeful import language
from wakeful.errors import Invalid, quote
from wakeful.runners.outcomes import Asked, Failed, Reply, Usage, figure_in
from wakeful.runners.questions import LONGEST_OPTION, LONGEST_QUESTION, MOST_OPTIONS, Question

LOOP_FIELDS = {"done", "again_in_seconds"}
FIELDS = {"reply", "ask", "options", "error", "retry_after_seconds", "cost_usd", *LOOP_FIELDS}
EXPECTED = 'Send {"reply": "…"}, {"ask": "…"}, {"error": "…"} or plain text.'


def read_answer(body: bytes, content_type: str, in_loop: bool) -> Reply | Asked | Failed:
    """Parse a JSON object with a result, whatever its content type, or else take plain text.

    Raises Invalid for other JSON, since taking it for an empty reply would hide a failure.
    """
    text = text_of(body, content_type)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict) and _has_a_result(value, in_loop):
        return _read_fields(value)
    label = content_type.lower()
    is_json = "json" in label or (isinstance(value, dict) and not label.startswith("text/"))
    if not (is_json and text.strip()):
        return Reply(text)
    if isinstance(value, str):
        return Reply(value)
    if isinstance(value, dict) and value.keys() <= FIELDS:
        return _read_fields(value)
    raise Invalid(f"The answer {quote(text)} is not a reply. {EXPECTED}")


def text_of(body: bytes, content_type: str) -> str:
    with suppress(LookupError):  # Servers name charsets that don't exist, such as utf8mb4.
        return body.decode(_charset_in(content_type), "replace").removeprefix("\ufeff")
    return body.decode("utf-8-sig", "replace")


@lru_cache(maxsize=64)
def _charset_in(content_type: str) -> str:
    headers = Message()
    headers["content-type"] = content_type
    return headers.get_content_charset("utf-8")


def _has_a_result(fields: dict[str, Any], in_loop: bool) -> bool:
    if "reply" in fields or fields.get("error") or fields.get("ask"):
        return True
    if fields.get("retry_after_seconds") is not None:
        return True
    return in_loop and not LOOP_FIELDS.isdisjoint(fields)


def _question_in(ask: object, reply: str | None, options: object) -> Question:
    """Validate and build the question. Any reply is put before it, so the reply is not lost."""
    if not (isinstance(ask, str) and ask.strip()):
        raise Invalid(f"The question {quote(ask)} is not a text. {EXPECTED}", "ask")
    text = f"{reply or ''}\n\n{ask}".strip()
    if len(text) > LONGEST_QUESTION:
        raise Invalid(f"A question has at most {LONGEST_QUESTION:,} characters.", "ask")
    given: Any = options.split(",") if isinstance(options, str) else options or []
    is_flat = isinstance(given, list) and all(isinstance(e, str | int | float) for e in given)
    words = [*dict.fromkeys(" ".join(str(e).split()) for e in given)] if is_flat else []
    if not is_flat or words[MOST_OPTIONS:] or any(each[LONGEST_OPTION:] for each in words):
        limit = f"{MOST_OPTIONS} strings, of {LONGEST_OPTION} characters each"
        raise Invalid(f"options is a list of at most {limit}.", "options")
    return Question(text.replace("\r\n", "\n"), list(filter(None, words)))


def _read_fields(fields: dict[str, Any]) -> Reply | Asked | Failed:
    """Build the outcome from a JSON answer. A bad number becomes a note, to keep the reply."""
    figures, notes = dict[str, float](), []
    for name, bound in (("cost_usd", 1e6), ("again_in_seconds", 1e9), ("retry_after_seconds", 1e9)):
        given = fields.get(name)
        if given is None or given == "":
            continue
        figure = figure_in(given, bound)
        if figure is None and name.endswith("_seconds"):
            figure = language.seconds_in(str(given))
        if figure is None:
            notes.append(f"Its {name}, {quote(given)}, is not a number that Wakeful can use.")
        else:
            figures[name] = figure
    usage, retry_after = Usage(figures.get("cost_usd")), figures.get("retry_after_seconds")

    reply, error = fields.get("reply"), fields.get("error")
    if error or (not reply and fields.get("retry_after_seconds") not in (None, "")):
        said = f"It reported: {quote(error, 300)}" if error else "It asked to be tried again."
        return Failed(said, retry_after=retry_after, usage=usage, notes=tuple(notes))
    if not isinstance(reply, str | None):
        raise Invalid(f"The reply {quote(reply)} is not a string. {EXPECTED}", "reply")
    if ask := fields.get("ask"):
        return Asked(
            _question_in(ask, reply, fields.get("options")), usage=usage, notes=tuple(notes)
        )
    is_done = str(fields.get("done")).strip().lower() in ("true", "yes", "1")
    again = figures.get("again_in_seconds")
    return Reply(reply or "", is_done, again, usage=usage, notes=tuple(notes))
