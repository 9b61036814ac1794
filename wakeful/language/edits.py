"""An edit says only what is new. Words about the schedule itself must not become its task."""

import re

from wakeful.errors import Invalid, quote
from wakeful.language.facts import Facts

IT = r"(?:it|this|that|the)(?: (?:schedule|one|task|time|timing))?"
PART = r"(?:schedule|time|timing|task|text)"
KEPT = (
    rf"(?:(?:keep (?:the |its )?(?:same |current )?|same ){PART}"
    rf"(?: and (?:the )?(?:same )?{PART})?|keep (?:everything(?: else)?|the rest))"
    r"(?: the same| as (?:it )?is)?\b"
)
KEPT_CLAUSE = re.compile(
    rf"^(?:please )?{KEPT}[,;]?(?: (?:but|and)\b)?|(?:[,;](?: but| and)?| but) {KEPT}\.?$",
    re.IGNORECASE,
)
KEEPS_TASK = re.compile(r"task|text|everything|the rest", re.IGNORECASE)
OLD_TIME = r"(?:\d[\d:.]*(?: ?[ap]m)?|noon|midnight|\w+days?)"
NEW_TEXT = re.compile(r"^(?:change|set|update) (?:the )?(?:task|text|message) to:? ", re.IGNORECASE)
NEW_TIME = re.compile(
    r"^(?:(?:can|could) you )?(?:please )?"
    rf"(?:(?:change|move|reschedule|switch|set|update|push)(?: {IT})?"
    rf"(?: from {OLD_TIME})? (?:to|for)|(?:make|run|do) {IT}(?<! the)(?: run)?)\s+",
    re.IGNORECASE,
)
FRAMING = {
    *("", "instead", "please", "and", "but", "now", "thanks", "only", "just", "again", "actually"),
    *("it", "this", "that", "the", "its", "schedule", "one", "task", "text", "time", "timing"),
    *("run", "fire", "do", "make", "keep", "change", "changes", "move", "set", "switch", "update"),
    *("same", "new", "no", "should", "be", "to", "at", "with", "from", "on", "going", "forward"),
    *("i", "we", "you", "d", "s", "let", "want", "would", "like", "can", "could", "rather"),
    *("sorry", "oops", "ok", "okay", "yes", "hmm", "pls", "thank", "meant", "mean", "lets", "a"),
    *("is", "better", "works", "how", "about", "try", "shift", "bump", "extend", "reschedule"),
    *("days", "as", "before", "ask", "have", "for", "use"),
}
ABOUT_TIME = re.compile(
    r"[0-9]\w*|an|one|two|three|half|by|of|in|up|more|less|fewer|past|next|last|first|second|third"
    r"|fourth|later|earlier|sooner|back|push|delay|also|too|add|remove|drop|not|forever|often|twice"
    r"|(?:start|end|begin|stop|time|minute|min|hour|day|week|month|weekend|weekday)s?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|january|february|march|april|may|june|july|august|september|october|november|december"
)
"""Words that are left over from a time that was not understood, and are no task."""
ADDS = re.compile(
    r"(?i)^(?:and|also|plus|add|and also) (?:run |do )?(?:it )?|,? (?:too|as well)\.?$"
)
ONCE_A_DAY = re.compile(r"(?i)\b(?:daily|once (?:a|per|each) day)\b")
SHIFT = re.compile(
    rf"(?i)(?:please )?(?:(?:make|move|do|run|start) (?:{IT} )?)?(.+) (later|earlier|sooner)\.?"
    rf"|(?:please )?(?:push|delay|postpone)(?: {IT})?(?: back)?(?: by)? (.+?)\.?"
)
EVERY = re.compile(r"\b(?:every|each)\b", re.IGNORECASE)
MODES = {"silent", "quiet", "visible", "paused"}
WHAT_IT_WAS = re.compile(rf"\b(?:instead of|rather than)(?: \S+){{1,3}}$|\bnot {OLD_TIME}$", re.I)
SETTING = re.compile(
    r"(?:please )?(?:(?:change|set|switch|update|use|move)(?: it)?(?: to)?(?: the| its)? )?"
    r"(?:(?:time ?zone|model)(?: ?[:=]| to)? \S+|\S+ (?:time ?zone|model))"
    rf"|(?:pause|resume|unpause|stop|cancel|delete|disable|enable|snooze)(?: {IT})?",
    re.IGNORECASE,
)
REMOVALS: dict[str, tuple[Facts, dict[str, None]]] = {
    r"(?:no|without(?: any)?|remove(?: the| its)?) exceptions": ({"no_exceptions": True}, {}),
    r"(?:all day(?: long)?|a?round the clock)": ({"all_day": True}, {}),
    r"(?:(?:no|without(?: an)?|remove(?: the| its)?) end(?: date)?|^forever)": (
        {},
        {"until": None, "max_runs": None},
    ),
}
"""The words that take a part of the rule away, with the facts and the options that they give."""


def without_removals(request: str) -> tuple[str, Facts, dict[str, None]]:
    """Each counts only where it ends a clause: "no end of trouble" is a task's."""
    facts: Facts = {}
    options: dict[str, None] = {}
    for words, (its_facts, its_options) in REMOVALS.items():
        clause = rf"(?i)(?:^|, ?|(?<=day|urs|our|tes) )(?:and |with )?{words}\.?(?=$|,)"
        request, count = re.subn(clause, "", request)
        if count:
            facts, options = facts | its_facts, options | its_options
    return request.strip(" ,"), facts, options


def says_every(request: str, task: str) -> bool:
    """Saying "every Monday" names a weekly cadence too, where "on Mondays" names only the day."""
    return len(EVERY.findall(request)) > len(EVERY.findall(task))


def without_framing(request: str) -> tuple[str, bool]:
    """Drops "keep the same schedule but" and its kin, and tells if they said to keep the task."""
    kept = ""
    if not NEW_TEXT.match(request := request.strip()):
        kept = " ".join(KEPT_CLAUSE.findall(request))
        request = KEPT_CLAUSE.sub("", request).strip(" ,;")
    return request, bool(KEEPS_TASK.search(kept))


def new_text_in(request: str) -> str | None:
    """The rest of "change the task to …"."""
    found = NEW_TEXT.match(request)
    return request[found.end() :].strip() if found else None


def new_time_in(request: str) -> str | None:
    """The rest of "move it to …"."""
    found = NEW_TIME.match(request)
    return request[found.end() :] if found else None


def without_asides(request: str) -> str:
    """Every edit holds from now on. To remove a day is to except it."""
    request = re.sub(r"(?i)^from now on,? |,? from now on\.?$", "", request)
    request = re.sub(r"(?i)^(?:remove|drop|not on|no more) (\w+?day)s?\.?$", r"except \1s", request)
    return re.sub(r"(?i)^(?:end|stop)s? (?:it )?on ", "until ", request)


def shift_in(request: str) -> tuple[str, int] | None:
    """The length of time in "an hour later" or "push it back 30 minutes", and its sign."""
    if not (found := SHIFT.fullmatch(request)):
        return None
    return found[1] or found[3], 1 if (found[2] or "later").lower() == "later" else -1


def new_task(left: str, keeps_task: bool) -> str:
    """Of the words that are neither a time nor an option. Empty, if the task stays."""
    if not (words := set(re.split(r"\W+", WHAT_IT_WAS.sub("", left).lower())) - FRAMING):
        return ""
    left = re.sub(r"(?i),? instead\.?$", "", left)
    names, others = re.findall(r"@\S+", left), re.sub(r"@\S+", "", left)
    if names and set(re.split(r"\W+", others.lower())) <= FRAMING:
        return " ".join(name.rstrip(",.") for name in names)
    is_about_it = all(word in MODES or ABOUT_TIME.fullmatch(word) for word in words)
    is_about_it = is_about_it or bool(SETTING.fullmatch(left.rstrip(".!")))
    if is_about_it or keeps_task:
        raise Invalid(
            f"{quote(left)} was not understood, and would replace the task. If that is meant, "
            "write 'change the task to: …'. Zone and model are fields; pause is a command."
        )
    return left
