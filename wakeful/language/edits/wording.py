"""Finds the new task in an edit. Words about the schedule itself must not become its task."""

import re
from itertools import pairwise
from typing import NamedTuple

from wakeful.errors import Invalid, quote
from wakeful.language.edits.cues import FRAMING, POINTERS, STEERS, Edit, not_understood
from wakeful.language.parts import Kind
from wakeful.language.phrases import Request
from wakeful.language.reading import unwrapped
from wakeful.language.task import blank_start
from wakeful.language.tokens import DETERMINERS, SMALL_WORDS, SUBJECTS, VERBS

TEXT = r"(?:task|text|message|wording|note|description|contents?|prompt|command)"
INTRODUCTIONS = (
    rf"(?:change|set|update|edit|replace|switch|make) (?:the |its |my )?(?:reminder )?{TEXT}"
    r"(?: (?:to|with|into|as|for|be)(?: (?:say|read|be))?|(?=:))",
    rf"(?<=and )(?:the )?{TEXT} to",
    rf"(?:the )?(?:new )?{TEXT}(?: change)?(?=:)",
    rf"(?:the )?(?:new )?{TEXT}(?: now)? (?:should|must|needs to) (?:be|say|read)",
    rf"(?:the )?(?:new )?{TEXT}(?: now)? is(?! the same| fine)(?: now)?",
    r"(?:(?:it |^|(?<=, ))(?:should|must)|(?:change|update) it to) (?:now |just )?(?:say|read)",
    r"(?:have|make|let|can|could) it (?:just )?(?:say|read)",
    r"reword(?: it| this)?(?: to| as|(?=:))",
    r"change it to(?=:)",
    r"(?<=and )say",
)
INTRODUCES = re.compile(rf"(?i)\b(?:{'|'.join(INTRODUCTIONS)})\b(?:(?P<colon> ?:)|,|(?=\s))")
GOES_BACK_TO_THE_TIME = re.compile(
    r"(?i)(?:[,;.]| and| but)(?: and| but)? (?=(?:at the )?same (?:time|schedule)"
    r"|keep the (?:same |time|schedule)|(?:time|schedule) (?:stays|is the same)"
    r"|(?<=, and )at \d|(?:move|make|change|push|run) (?:it|the time) (?:to|at|\d))"
)
SWAPS = (
    re.compile(r"(?i)(?:please )?(?:replace|change|swap) (?P<old>.+?) (?:with|to|for) (?P<new>.+)"),
    re.compile(
        r"(?i)(?:(?:it's|make it|use|no,|sorry,?|actually,?) )*(?P<new>[^ ,]+(?: [^ ,]+)??)"
        r"(?: now| please)?,? (?:instead of|not) (?P<old>.+)"
    ),
    re.compile(r"s/(?P<old>[^/]+)/(?P<new>[^/]+)/g?"),
)
AMENDS = {"change", "switch", "swap", "drop", "forget", "add"}
LONGEST = 600
"""The most characters of an edit that may be about the schedule, rather than the task."""
QUOTED_FIRST = re.compile(r"""\s*(?:"[^"]*"|'[^']*'|\u201c[^\u201d]*\u201d)(?:[,.;]| and| but)""")
AS_WELL = re.compile(r"(?i),? (?:too|as well)\.?$")
CLOSING = re.compile(r"(?i),? (?:instead|please|from now on)\.?$")


class Split(NamedTuple):
    about_time: str
    task: str = ""
    is_literal: bool = True
    """False if the task may still contain the new time, and must be read like a request."""


def split(text: str, has_a_step: bool, old_task: str) -> Split:
    opening = Edit(text[:LONGEST], has_a_step)
    found = INTRODUCES.search(opening.text)
    if found and _start_of_task(Edit(text[: found.start()], has_a_step), old_task) is None:
        task, more = text[found.end() :], []
        if not found["colon"] or QUOTED_FIRST.match(task):
            task, *more = GOES_BACK_TO_THE_TIME.split(task, maxsplit=1)
            task = CLOSING.sub("", task)
        task = unwrapped(task[blank_start(task) :].rstrip())
        return Split(", ".join([text[: found.start()], *more]), task)
    if swapped := _with_words_swapped(CLOSING.sub("", text[:LONGEST]).rstrip("."), old_task):
        is_of_numbers = all(each.kind in (Kind.TERSE, Kind.TRAILER) for each in opening.found)
        if opening.found and not (is_of_numbers and opening.key(0) == "replace"):
            raise _time_or_task(text)
        return Split("", swapped)
    if (start := _start_of_task(opening, old_task)) is None:
        counted = {b for a, b in pairwise(Request(old_task[:LONGEST]).keys) if a == "NUM"}
        has_a_number = any(each.kind == Kind.TERSE for each in opening.found)
        if has_a_number and any(key.isalpha() for key in counted & {*opening.keys} - SMALL_WORDS):
            # "Make it 14 days" may be about the task "delete logs older than 30 days".
            raise _time_or_task(text)
        return Split(text)
    at = opening.tokens[start].start
    task, *more = GOES_BACK_TO_THE_TIME.split(text[at:], maxsplit=1)
    task = CLOSING.sub("", task)
    if old_task and (opening.key(start - 1) == "also" or AS_WELL.search(task[-10:])):
        about_time = re.sub(r"(?i)also\s*$", "", text[:at])
        return Split(", ".join([about_time, *more]), f"{old_task}, and {AS_WELL.sub('', task)}")
    if (names := re.findall(r"@[\w-]+", task)) and _is_only_framing(task[:LONGEST]):
        return Split(", ".join([text[:at], task if opening.found else "", *more]), " ".join(names))
    return Split(", ".join([text[:at], *more]), task, is_literal=False)


def _time_or_task(text: str) -> Invalid:
    return Invalid(
        f"{quote(text)} could change the time, or the task. Give the time as in 'at 10am', or "
        "write 'change the task to: …'."
    )


def _is_only_framing(task: str) -> bool:
    edit = Edit(task, False)
    unread = (edit.key(at) for at in edit.unread)
    return all(key in FRAMING or key == "MENTION" or not key[0].isalnum() for key in unread)


def _with_words_swapped(text: str, task: str) -> str:
    """Apply an edit like "replace staging with production" to the task. Return "" for others."""
    for pattern in SWAPS if len(text) <= 300 else ():
        if (found := pattern.fullmatch(text)) and found["old"].lower() not in FRAMING:
            old = rf"(?i)(?<!\w){re.escape(unwrapped(found['old']))}(?!\w)"
            swapped, count = re.subn(old, unwrapped(found["new"]).replace("\\", r"\\"), task)
            is_bounded = found["new"] != unwrapped(found["new"]) or pattern is SWAPS[-1]
            extra = found["new"].lower().split()[len(found["old"].split()) :]
            is_a_name = pattern is SWAPS[0] and FRAMING.isdisjoint(extra) and ". " not in text
            if count and extra and not (is_bounded or is_a_name):
                raise not_understood(text)  # It is unclear where the new words end.
            if count:
                return swapped
    return ""


def _start_of_task(request: Edit, old_task: str) -> int | None:
    """Find where a new task starts: at a mention, a quotation, or a verb with its own object."""
    in_time = set(range(len(request.tokens))).difference(request.unread)
    known = set(Request(old_task[:LONGEST]).keys) if in_time else set()
    for at in range(len(request.tokens)):
        key, before = request.key(at), request.key(at - 1)
        may_begin = (
            request.opens(at)
            or at - 1 in in_time
            or before in ("it", "to", "it's", "also", "and", "but", "just", "now", "instead")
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
            # "Change the host to db2" and "drop the report" are about the old task.
            is_new = "instead" in request.keys or (in_time and before != "and")
            return at if is_new or key not in AMENDS else None
    return None


def _has_an_object(request: Request, verb: int, in_time: set[int], known: set[str]) -> bool:
    """Whether a verb has a new object. In "move the standup", the old task may name the object."""
    at, steers = verb + 1, request.key(verb) in STEERS
    if request.key(at) in POINTERS - {"all"} or request.key(at) in SUBJECTS:
        return request.key(at) != "it" and not steers and (request.key(at) == "me" or not in_time)
    if not steers and request.key(at) in ("day", "days", "time", "date"):
        # In "pay day has changed", "pay" is not a verb.
        return False
    if not steers:
        return at not in in_time or (request.is_noun(at + 1) and at + 1 not in in_time)
    while request.key(at) in (*DETERMINERS, "up", "out", "all", "NUM") and (
        at not in in_time or request.key(at) == "NUM"
    ):
        at += 1
    is_new = _is_unknown(request, at) and request.key(at) not in known
    return at not in in_time and (is_new or request.key(at) == "QUOTED")


def _is_unknown(request: Request, at: int) -> bool:
    key = request.key(at)
    return request.is_noun(at) and not (
        key in FRAMING or key in SUBJECTS or request.is_about_time(at)
    )
