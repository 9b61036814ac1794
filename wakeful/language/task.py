"""What is left of a request once its time and options are taken out."""

import re
from itertools import takewhile

from wakeful.language.parts import Kind
from wakeful.language.phrases import CLAUSE_CLOSERS, Phrase, Request

CONDITION = re.compile(
    r"^(?:@\S+\s+)*(?:if|when|whenever|once|as soon as)\b"
    r"(?! (?:you|possible|convenient|ready|a|an|per)\b)"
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
GOES_WRONG = re.compile(
    r"(?:fail|crash|exit|dropp?|ignor|skipp?|swallow|discard|stopp?|di|break|broke|hang)"
    r"(?:e?s|ed|ing|en?)|fail"
)
HAPPENS_UNSEEN = re.compile(f"{GOES_WRONG.pattern}|is|are|was|were|been|being")
NEGATIONS = {"not", "never", "don't"}
EDGES = " \t\n,;:-\u2013\u2014"


def has_a_goal(task: str, is_frequent: bool) -> bool:
    """Whether an "until" says when the series is done, as in "check until CI is green". In a daily
    "keep the lights on until the guard leaves", it is about each run.
    """
    found = GOAL.search(task)
    return bool(found and (is_frequent or WATCHES.match(task[: found.start()])))


def is_option(request: Request, phrase: Phrase, others: list[Phrase]) -> bool:
    """Or the task's own words: "fails silently", "a context-free grammar"."""
    before, after = request.key(phrase.start - 1), request.key(phrase.end)
    if request.key(phrase.start) == "silent":  # Alone it describes things: "silent auction".
        return not request.is_noun(phrase.end) and (
            request.is_set_off(phrase.start) or others[0].end == phrase.start
        )
    if phrase.facts == {"silent": False} and request.key(phrase.start) in (
        *NEGATIONS,
        "do",
        "stop",
    ):
        # "Never silently drop a job" tells the agent how to work.
        return not request.is_noun(phrase.end) or any(o.start == phrase.end for o in others)
    if request.is_set_off(phrase.start) or any(other.end == phrase.start for other in others):
        return True
    if phrase.facts.keys() == {"silent"}:
        return _says_how_to_run(request, phrase)
    if "history_limit" in phrase.facts:
        is_followed = any(other.start == phrase.end for other in others)
        is_bare = request.key(phrase.start) in ("no", "last") and before not in ("and", "but")
        return not is_bare and (is_followed or not (request.is_noun(phrase.end) or after == "of"))
    return True


def _says_how_to_run(request: Request, phrase: Phrase) -> bool:
    """Rather than how something fails, or how someone is to close a door."""
    before, after = request.key(phrase.start - 1), request.key(phrase.end)
    if HAPPENS_UNSEEN.fullmatch(before) or HAPPENS_UNSEEN.fullmatch(after):
        return False
    if after in ("so", "to", "because", "while", "as", "without", "into"):
        return False
    earlier = [request.key(at) for at in range(phrase.start - 12, phrase.start)]
    clause = takewhile(lambda key: key not in (*CLAUSE_CLOSERS, "and", "but"), reversed(earlier))
    if not NEGATIONS.isdisjoint(clause):
        return False
    is_told = "to" in earlier[:-1] and not {"remind", "tell", "ask"}.isdisjoint(earlier)
    if is_told and "MENTION" not in earlier:
        return False
    # A state can't hold silently: "check if it is in stock silently".
    is_a_state = not {"is", "are"}.isdisjoint(earlier) and not before.endswith(("ed", "ing"))
    has_no_mishap = not any(map(GOES_WRONG.fullmatch, earlier))
    return not request.in_clause[phrase.start] or (is_a_state and has_no_mishap and not after)


def options_among(request: Request, phrases: list[Phrase]) -> list[Phrase]:
    return [
        phrase
        for n, phrase in enumerate(phrases)
        if phrase.kind == Kind.OPTION and is_option(request, phrase, phrases[max(0, n - 1) : n + 2])
    ]


def task_of(request: Request, taken: list[tuple[int, int]]) -> str:
    """`taken` holds ranges of tokens. The rest stays as it was typed."""
    pieces, at = [], 0
    for start, end in sorted(taken):
        pieces.append(request.text[at : request.tokens[start].start])
        at = request.tokens[end - 1].end
    pieces.append(request.text[at:])
    task = ""
    for piece in pieces:
        task = _joined(task, piece)
    return re.sub(r"^(?:and|then|but)\s+|\s+(?:and|but)$", "", task.strip(EDGES), flags=re.I)


def _joined(left: str, right: str) -> str:
    if left.rstrip().endswith("(") and right.lstrip().startswith(")"):
        left, right = left.rstrip()[:-1], right.lstrip()[1:]
    left, right = left.rstrip(EDGES), right.lstrip(" \t")
    if not left:
        return right.lstrip(EDGES + ".)")
    return left + right if right[:1] in ",.;:!?\n" else f"{left} {right}"
