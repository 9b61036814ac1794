"""What is left of a request once its time and options are taken out."""

import re
from bisect import bisect_right
from itertools import takewhile

from wakeful.language.parts import Kind
from wakeful.language.phrases import EMPHASIS, Phrase, Request
from wakeful.language.vocabulary import CLAUSE_CLOSERS, DETERMINERS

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
BULLET = re.compile(r"^(?:[>*\u2022]|[0-9][.)])(?:[,:]?\s+|$)")
GONE = "\0"
EDGES = " \t\n,;:-\u2013\u2014"


def has_a_goal(task: str, is_frequent: bool) -> bool:
    """Whether an "until" says when the series is done, as in "check until CI is green". In a daily
    "keep the lights on until the guard leaves", it is about each run.
    """
    found = GOAL.search(task)
    return bool(found and (is_frequent or WATCHES.match(task[: found.start()])))


def is_option(request: Request, phrase: Phrase, others: list[Phrase]) -> bool:
    """Whether a phrase is an option, rather than task text such as "fails silently"."""
    before, after = request.key(phrase.start - 1), request.key(phrase.end)
    if request.key(phrase.start) == "silent":  # It may be an adjective: "silent auction".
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
    if _stands_apart(request, phrase, others):
        return True
    if phrase.facts.keys() == {"silent"}:
        return _says_how_to_run(request, phrase)
    if "history_limit" in phrase.facts:
        is_followed = any(other.start == phrase.end for other in others)
        if request.key(phrase.start) == "context":
            return after not in ("grammar", "grammars", "language", "languages", "parser")
        is_bare = request.key(phrase.start) in ("no", "last") and before not in ("and", "but")
        return not is_bare and (is_followed or not (request.is_noun(phrase.end) or after == "of"))
    return True


def may_be_the_tasks(request: Request, phrase: Phrase, others: list[Phrase]) -> bool:
    """Whether an option could also be task text: "list accounts with no history"."""
    if _stands_apart(request, phrase, others):
        return False
    if request.key(phrase.start - 1) in DETERMINERS:  # "Run a context-free check."
        return True
    said = {request.key(at) for at in range(phrase.start, phrase.end)}
    is_plain = said & {"only", "just", "limit", "mode", "free"} or said >= {"messages", "context"}
    is_last = not request.is_noun(phrase.end) or any(o.start == phrase.end for o in others)
    return (
        is_last and not is_plain and phrase.facts.keys() <= {"silent", "history_limit", "holidays"}
    )


def _stands_apart(request: Request, phrase: Phrase, others: list[Phrase]) -> bool:
    """Whether the phrase follows punctuation, a mention or another phrase, not a task word."""
    opens = request.is_set_off(phrase.start) or request.key(phrase.start - 1) == "MENTION"
    return opens or any(other.end == phrase.start for other in others)


def _says_how_to_run(request: Request, phrase: Phrase) -> bool:
    """Whether "silently" or "quietly" is about the run, not the task: "close the door quietly"."""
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
    # In "check if it is in stock silently", "silently" can't describe "is", so it is the option.
    is_a_state = not {"is", "are"}.isdisjoint(earlier) and not before.endswith(("ed", "ing"))
    has_no_mishap = not any(map(GOES_WRONG.fullmatch, earlier))
    return not request.in_clause[phrase.start] or (is_a_state and has_no_mishap and not after)


def options_among(request: Request, phrases: list[Phrase]) -> list[tuple[Phrase, bool]]:
    """The phrases that are options, each with whether its words also stay in the task."""
    options = []
    for n, phrase in enumerate(phrases):
        near = phrases[max(0, n - 1) : n + 2]
        if phrase.kind == Kind.OPTION and is_option(request, phrase, near):
            options.append((phrase, may_be_the_tasks(request, phrase, near)))
    return options


def task_of(request: Request, taken: list[tuple[int, int]]) -> str:
    """The request without the token ranges in `taken`. The rest stays as it was typed."""
    taken = [(start, end + _leaves_a_bracket_open(request, start, end)) for start, end in taken]
    cuts = sorted(
        (request.tokens[start].start, request.tokens[end - 1].end) for start, end in taken
    )
    text, pieces, at = _without_emphasis_on(request.text, cuts), [], 0
    for start, end in cuts:
        pieces.append(text[at:start])
        at = end
    task = ""
    for piece in (*pieces, text[at:]):
        task = _joined(task, piece.replace(GONE, ""))
    task = BULLET.sub("", task).strip(EDGES)
    return re.sub(r"^(?:(?:and|then|but)\s+|only,\s+)|\s+(?:and|but)$", "", task, flags=re.I)


def _leaves_a_bracket_open(request: Request, start: int, end: int) -> bool:
    keys = request.keys[start:end]
    return request.key(end) == ")" and keys.count("(") > keys.count(")")


def _without_emphasis_on(text: str, cuts: list[tuple[int, int]]) -> str:
    """Blank the bold or italic marks round text that is cut, so that none is left stranded."""

    def blanked(found: re.Match[str]) -> str:
        following = bisect_right(cuts, found.start(), key=lambda cut: cut[1])
        is_cut = following < len(cuts) and cuts[following][0] < found.end()
        return found[2].center(len(found[0]), GONE) if is_cut else found[0]

    return EMPHASIS.sub(blanked, text)


def _joined(left: str, right: str) -> str:
    if left.rstrip().endswith("(") and right.lstrip().startswith(")"):
        left, right = left.rstrip()[:-1], right.lstrip()[1:]
    left, right = left.rstrip(EDGES), right.lstrip(" \t")
    if not left:
        return right.lstrip(EDGES + ".)")
    return left + right if right[:1] in ",.;:!?\n" else f"{left} {right}"
