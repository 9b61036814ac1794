"""Time words that no phrase took up. To pass over them would be to be silently wrong."""

import re

from wakeful.errors import quote
from wakeful.language.facts import Facts, NotUnderstood
from wakeful.language.grammar import PARTS
from wakeful.language.phrases import Phrase, Request
from wakeful.language.runs import DETERMINERS, NEVER_THE_TIME, SAYS_WHEN, Run

TURNS_WHAT_FOLLOWS = {
    *("before", "after", "by", "until", "since", "within", "between", "through", "not", "or"),
    *("last", "next", "every", "past", "early", "late", "earlier", "mid", "other", "except"),
    *("half", "quarter", "following", "previous", "ORD", "TIME", "DATE"),
}
TURNS_WHAT_WENT = {
    *("before", "after", "or", "except", "excluding", "ago", "earlier", "later", "past", "of"),
    *("next", "last", "every", "starting", "beginning", "during", "between", "through", "ish"),
    *("am", "pm", "time", "times", "o'clock", "ORD", "TIME", "DATE", "*", "/", "twice"),
}
OPENERS = {"every", "on", "next", "in", "after", "before", "starting", "until", "during"}
OTHER_DAYS = {"day", "today", "birthday", "bday", "holiday", "weekday", "workday"}
UNKNOWN_ZONE = re.compile(r"[A-Z]{1,3}[SDM]T|WAT|CAT|EAT|WET|ICT|PKT|PHT|MYT|NPT|ART|TRT")
NEVER_THE_TASKS = {"tomorrow", "tonight", "am", "pm", "TIME", "ISO", "CRON", "o'clock"}


def check_nothing_is_left(
    request: Request, phrases: list[Phrase], chosen: list[Run], facts: Facts
) -> None:
    taken = {at for phrase in phrases for at in range(phrase.start, phrase.end)}
    for run in chosen:
        if run.start - 1 not in taken and _turns_it_from_before(run):
            raise _left_over(request, run.start - 1, run.end)
        if (opener := _opener_of_unread_words(run, taken)) is not None:
            raise _left_over(request, opener, run.end)
        is_bounded = request.key(run.end) in ("until", "from") and run.end + 1 in taken
        if run.end not in taken and (is_bounded or _turns_it_from_after(run, facts)):
            raise _left_over(request, run.start, run.end + 2)
    for at in range(len(request.tokens)):
        if at not in taken and _is_stray(request, at):
            raise _left_over(request, max(0, at - 1), at + 2)
    _check_language(request, chosen, facts)


def _opener_of_unread_words(run: Run, taken: set[int]) -> int | None:
    """As in "every market day at 9", where only the end was understood."""
    request = run.request
    for at in range(run.start - 2, max(run.start - 5, -1), -1):
        if at + 1 in taken or at in taken:
            break
        opens = request.is_set_off(at) or request.key(at - 1) in ("me", "us", "MENTION")
        is_near = opens and request.key(at) in OPENERS
        if is_near or (request.key(at) == "every" and request.key(run.start - 1).endswith("day")):
            return at
    return None


def _turns_it_from_before(run: Run) -> bool:
    request, at = run.request, run.start - 1
    if request.key(at) == "NUM" or _is(request, "unit", at):
        return at == 0 or request.key(at - 1) in ("me", "in", "at", "on", "every", "next")
    if request.key(at) in ("TIME", "DATE", "ORD", "early", "late", "quarter", "half", "last"):
        return request.key(run.start) not in ("at", "in", "every", "on") or at == 0
    return request.key(at) in TURNS_WHAT_FOLLOWS and (request.key(at) != "by" or run.is_object)


def _turns_it_from_after(run: Run, facts: Facts) -> bool:
    request, at = run.request, run.end
    key, following = request.key(at), request.key(at + 1)
    if key in ("and", "to", "at"):  # "At 5 to 6", "on May 3 and 4", "at 99".
        return following in ("NUM", "ORD")
    if key in ("-", ":", ","):
        return following in ("NUM", "ORD") and not request.is_noun(at + 2)
    if key == "NUM" or _is(request, "spelt", at):
        has_hour = "clocks" in facts or "every" in facts
        is_measure = _is(request, "unit", at + 1) or "cron" in facts
        return is_measure or not request.is_noun(at + 1) or not has_hour
    if key in ("in", "on") and following in ("NUM", "ORD", "DATE"):
        return not request.is_noun(at + 2)
    if "clocks" in run.phrases[-1].facts and key and not request.text.isupper():
        is_zone = UNKNOWN_ZONE.fullmatch(request.tokens[at].text) is not None
        if is_zone or (following == "time" and request.tokens[at].text.istitle()):
            return True
    if key == "time":
        return following != "to"
    return key in TURNS_WHAT_WENT or (key not in ("may", "march") and _is(request, "month", at))


def _is_stray(request: Request, at: int) -> bool:
    key, before = request.key(at), request.key(at - 1)
    if key in ("am", "pm"):
        return before == "NUM" and request.key(at - 2) not in DETERMINERS
    if key == "every":
        return _is(request, "unit", at + 2) and request.key(at + 1) in ("NUM", "other")
    if key.endswith("day") and key not in OTHER_DAYS and not _is(request, "full_weekday", at):
        return before in ("on", "next", "this", "every", "")  # A weekday, badly misspelt.
    is_the_tasks = before in DETERMINERS | NEVER_THE_TIME | SAYS_WHEN
    return (key in NEVER_THE_TASKS or _is(request, "full_weekday", at)) and not is_the_tasks


def _check_language(request: Request, chosen: list[Run], facts: Facts) -> None:
    """Digits are read in any language, but the words that give their day are not."""
    said = [token for run in chosen for token in request.tokens[run.start : run.end]]
    has_english = any(token.is_word for token in said)
    is_foreign = any(token.is_word and not token.text.isascii() for token in request.tokens)
    if said and is_foreign and not has_english and facts.keys().isdisjoint({"year", "iso", "cron"}):
        raise NotUnderstood("Without a model, the time must be in English: 'tomorrow at 15:00'.")


def _is(request: Request, part: str, at: int) -> bool:
    return len(request.key(at)) > 1 and bool(PARTS[part].readings(request, at))


def _left_over(request: Request, start: int, end: int) -> NotUnderstood:
    return NotUnderstood(
        f"{quote(request.words(start, end))} is not a time that can be read whole. Write it like "
        "'on 3 May at 14:00' or 'every weekday at 9', and put the task's own times in quotes."
    )
