"""Finding the new task in an edit. Words about the schedule itself must not become its task."""

import re
from typing import NamedTuple

from wakeful.language.edits.vocabulary import FRAMING, POINTERS, STEERS
from wakeful.language.phrases import Phrase, Request
from wakeful.language.reading import unwrapped
from wakeful.language.vocabulary import DETERMINERS, SUBJECTS, VERBS

TEXT = r"(?:task|text|message|wording|note|title|name|label|description|contents?|prompt)"
INTRODUCTIONS = (
    rf"(?:change|set|update|edit|replace|switch|make) (?:the |its |my )?(?:reminder )?{TEXT}"
    r"(?: (?:to|with|into|as|for|be))?(?: (?:say|read|be))?",
    rf"(?:the )?(?:new )?{TEXT}(?: change)?(?=:)",
    rf"(?:the )?(?:new )?{TEXT}(?: now)? (?:should|must|needs to) (?:be|say|read)",
    rf"(?:the )?(?:new )?{TEXT}(?: now)? is(?! the same| fine)(?: now)?",
    r"(?:(?:it |^|(?<=, ))(?:should|must)|(?:change|update) it to) (?:now |just )?(?:say|read)",
    r"(?:have|make|let|can|could) it (?:just )?(?:say|read)",
    r"(?:rename|reword|retitle)(?: it| this)?(?: to| as)?",
    r"change it to(?=:)",
    r"(?<=and )say",
)
INTRODUCES = re.compile(rf"(?i)\b(?:{'|'.join(INTRODUCTIONS)})\b[:,]? ")
GOES_BACK_TO_THE_TIME = re.compile(
    r"(?i)(?:[,;.]| and| but)(?: and| but)? (?=(?:at the )?same (?:time|schedule)"
    r"|keep the (?:same |time|schedule)|(?:time|schedule) (?:stays|is the same)"
    r"|(?<=, and )at \d|(?:move|make|change|push|run) (?:it|the time) (?:to|at|\d))"
)
SWAPS = (
    re.compile(r"(?i)(?:please )?(?:replace|change|swap) (?P<old>.+?) (?:with|to|for) (?P<new>.+)"),
    re.compile(
        r"(?i)(?:(?:it's|make it|use) )?(?P<new>\S+(?: \S+)?),? (?:instead of|not) (?P<old>.+)"
    ),
)
CLOSING = re.compile(r"(?i),? (?:instead|please|from now on)\.?$")


class Split(NamedTuple):
    about_time: str
    task: str = ""
    is_literal: bool = True
    """False if the task may still contain the new time, and must be read like a request."""


def split(request: Request, phrases: list[Phrase], old_task: str) -> Split:
    text = request.text
    if found := INTRODUCES.search(text):
        task, *more = GOES_BACK_TO_THE_TIME.split(text[found.end() :], maxsplit=1)
        return Split(
            ", ".join([text[: found.start()], *more]), unwrapped(CLOSING.sub("", task).strip())
        )
    if not phrases and (swapped := _with_words_swapped(text.rstrip("."), old_task)):
        return Split("", swapped)
    if (start := _start_of_task(request, phrases, old_task)) is None:
        return Split(text)
    at = request.tokens[start].start
    task, *more = GOES_BACK_TO_THE_TIME.split(text[at:], maxsplit=1)
    task = CLOSING.sub("", task)
    if request.key(start - 1) == "also" and old_task:
        return Split(text[: request.tokens[start - 1].start], f"{old_task}, and {task}")
    if (names := re.findall(r"@[\w-]+", task)) and _is_only_framing(task):
        return Split(", ".join([text[:at], task if phrases else "", *more]), " ".join(names))
    return Split(", ".join([text[:at], *more]), task, is_literal=False)


def _is_only_framing(task: str) -> bool:
    return all(
        token.key in FRAMING or token.key == "MENTION" or not token.key[0].isalnum()
        for token in Request(task).tokens
    )


def _with_words_swapped(text: str, task: str) -> str:
    """The task after an edit such as "replace staging with production". Empty for other edits."""
    for pattern in SWAPS:
        if (found := pattern.fullmatch(text[:300])) and found["old"].lower() not in FRAMING:
            old = rf"(?i)(?<!\w){re.escape(unwrapped(found['old']))}(?!\w)"
            swapped, count = re.subn(old, unwrapped(found["new"]).replace("\\", r"\\"), task)
            if count:
                return swapped
    return ""


def _start_of_task(request: Request, phrases: list[Phrase], old_task: str) -> int | None:
    """A task begins with a mention, or with a verb that has an object of its own."""
    in_time = {at for phrase in phrases for at in range(phrase.start, phrase.end)}
    known = {token.key for token in Request(old_task).tokens} if phrases else set()
    for at in range(len(request.tokens)):
        key, before = request.key(at), request.key(at - 1)
        may_begin = (
            request.opens(at)
            or at - 1 in in_time
            or before in ("it", "to", "it's", "also", "and", "but", "just", "now")
        )
        if at in in_time or not may_begin:
            continue
        if key in ("MENTION", "QUOTED"):
            return at
        is_a_verb = key in VERBS or (
            _is_unknown(request, at) and request.key(at + 1) in ("the", "my", "our", "all")
        )
        is_told = before != "to" or request.key(at - 2) in (*POINTERS, "change", "switch")
        if (
            is_a_verb
            and is_told
            and _has_an_object(request, at, in_time, set() if before == "it" else known)
        ):
            return at
    return None


def _has_an_object(request: Request, verb: int, in_time: set[int], known: set[str]) -> bool:
    """Whether a verb has a new object. In "move the standup", one the old task names is not new."""
    at, steers = verb + 1, request.key(verb) in STEERS
    if request.key(at) in POINTERS - {"all"} or request.key(at) in SUBJECTS:
        return request.key(at) != "it" and not steers and (request.key(at) == "me" or not in_time)
    if not steers and request.key(at) in ("day", "days", "time", "date"):  # "Pay day has changed."
        return False
    if not steers:
        return at not in in_time or (request.is_noun(at + 1) and at + 1 not in in_time)
    while request.key(at) in (*DETERMINERS, "up", "out", "all", "NUM") and (
        at not in in_time or request.key(at) == "NUM"
    ):
        at += 1
    return at not in in_time and _is_unknown(request, at) and request.key(at) not in known


def _is_unknown(request: Request, at: int) -> bool:
    key = request.key(at)
    return request.is_noun(at) and not (
        key in FRAMING or key in SUBJECTS or request.is_about_time(at)
    )
