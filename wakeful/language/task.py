"""Cuts the task out of a request, keeping the user's own characters."""

import re

from wakeful.language.edges import Edge
from wakeful.language.ownership import two_readings
from wakeful.language.phrases import EMPHASIS, Run
from wakeful.language.tokens import ALARMS, ASKS

CONDITION = re.compile(
    r"^(?:@\S+\s+)*(?:if|when|whenever|once|as soon as)\b"
    r"(?! (?:you|possible|convenient|ready|a|an|per|in)\b)"
    r"|\b(?:me|us|me know|us know)\s+(?:if|when|whenever|once|as soon as)\b|\b(?:whenever|as "
    r"soon as)\b(?! you| possible)"
    r"|\b(?:check|watch|see)\s+(?:if|whether)\b.{0,300}\b(?:me|us)\b",
    re.IGNORECASE,
)
GOAL = re.compile(
    r"(?<![\w'\"-])(?:until|till|'?til)\s+"
    r"(?!\d|further notice|cancel|told|stopped|(?:i|we) (?:say|tell|cancel|stop))\w",
    re.IGNORECASE,
)
WATCHES = re.compile(
    r"^(?:@\S+[\s,]*)*(?:please |keep )*(?:$|(?:check|poll|look|watch|monitor|chas|ask)\w*\b)",
    re.IGNORECASE,
)
MARKS_AFTER_A_TIME = re.compile(
    r"[*_]*(?: ?[)\]])?[*_]*"
    r"(?:[,;:\uff0c\uff1a]| +[,;:](?!\S)|[.!](?!\S)"
    r"|[\u2013\u2014]| +(?:[-\u2013\u2014]+|->|=>)(?!\S))?"
    r"(?:[*_]+(?!\S))?"
)
MARKS_BEFORE_A_TIME = re.compile(r"(?:,| --?| ?[\u2013\u2014])? *(?:(?<= )[*_(\[]+)?\Z")
MENTIONS = re.compile(r"(?:\s*@[\w-]+[,:]?)*\s*")


def task_between(head: Edge, tail: Edge) -> str:
    """Return the task as one slice of the request, so that no word can be lost from its middle.

    Mentions that stood among the words of the time are put in front.
    """
    request, tokens = head.request, head.request.tokens
    first, last = _first_token(head), tail.phrases[0].start if tail.phrases else len(tokens)
    if tail.phrases and tail.phrases[0] in tail.options and request.key(last - 1) in ("and", "but"):
        last -= 1  # In "check it and include the last 5 messages", the task has no "and".
    start = _after_marks(request.text, tokens[first - 1].end) if first else 0
    end = _before_marks(request.text, tokens[last].start) if tail.phrases else len(request.text)
    end = len(request.text[:end].rstrip())
    # Drop a bold or italic mark whose partner stood among the words of the time.
    for found in EMPHASIS.finditer(request.text):
        if found.start() < start < found.end() == end:
            end -= len(found[1])
        elif found.start() == start < end < found.end():
            start += len(found[1])
    orders = [p for p in head.options + tail.options if request.key(p.start) in ("keep", "make")]
    if orders and start >= end:
        # In "at 5pm keep it quiet", the option may be the whole task.
        raise two_readings(Run(request, orders))
    read = {at for each in (*head.phrases, *tail.phrases) for at in range(each.start, each.end)}
    outside = (at for at in (*range(first), *range(last, len(tokens))) if at not in read)
    mentions = (tokens[at] for at in outside if request.key(at) == "MENTION")
    pieces = [request.text[each.start : each.end] for each in mentions]
    return " ".join(filter(None, [*pieces, request.text[start:end]]))


def lead_in_of(head: Edge) -> str:
    """Return the "remind me to" that stood before the time, or an empty string.

    Without it, "remind me at 5 to delete it" would tell an agent to delete it.
    """
    first = _first_token(head)
    keys = head.request.keys[:first]
    verb = next((key for key in keys if key in ASKS | ALARMS), None)
    if not (verb and head.times):
        return ""
    verb = verb if verb in ASKS and not verb.startswith("rem") else "remind"
    return f"{verb} me to" if keys[-1] == "to" else f"{verb} me"


def is_a_piece_of(request: str, task: str) -> bool:
    """Whether the task, apart from its leading mentions, stands unbroken in the request."""
    return MENTIONS.sub("", task, count=1) in request


def _first_token(head: Edge) -> int:
    """Return the position of the task's first token: "call" in "remind me at 5 to call"."""
    request, at = head.request, head.end
    if at and request.key(at) in ALARMS and request.key(head.phrases[-1].start - 1) in ("a", "an"):
        # In "set a daily reminder", the noun is not part of the task.
        at += 1
    is_asked = not (ASKS | ALARMS | {"schedule", "job", "task"}).isdisjoint(request.keys[:at])
    link = at + (request.key(at) == ",")
    return link + 1 if is_asked and request.key(link) == "to" else at


def blank_start(text: str) -> int:
    """Count the blanks before a task. A task that starts on a new line keeps its indentation."""
    blanks = text[: len(text) - len(text.lstrip())]
    return blanks.rfind("\n") + 1 or len(blanks)


def _after_marks(text: str, at: int) -> int:
    """Return where the task starts, skipping the punctuation that follows the time."""
    found = MARKS_AFTER_A_TIME.match(text, at)
    at = found.end() if found else at
    return at + blank_start(text[at:])


def _before_marks(text: str, at: int) -> int:
    """Return where the task ends, dropping a comma or dash that precedes the time on its line."""
    window = max(0, at - 16)
    found = MARKS_BEFORE_A_TIME.search(text[window:at])
    return window + found.start() if found else at


def has_a_goal(task: str, is_frequent: bool) -> bool:
    """Whether the task's "until" says when the series is done: "check until CI is green".

    In a daily "keep the lights on until the guard leaves", the "until" is about each run instead.
    """
    found = GOAL.search(task)
    return bool(found and (is_frequent or WATCHES.match(task[: found.start()])))
