"""Phrases that leave out public holidays, and the place whose holidays they are."""

from itertools import takewhile

from wakeful.language.facts import Facts
from wakeful.language.grammar import ANY, Part, Readings, Sentence
from wakeful.language.parts.kinds import option
from wakeful.timing.public_holidays import place_called

LONGEST_PLACE = 5
SORTS = "public|bank|federal|national|legal|statutory"
HOLIDAYS = f"[{SORTS}] holiday|holidays"
NO_PLACES = {*SORTS.split("|"), "holiday", "holidays", "the", "my", "our", "a"}


class Places(Part):
    """Words that name a place. An unknown one counts too, so that it is refused."""

    firsts = frozenset([ANY])

    def readings(self, sentence: Sentence, at: int) -> Readings:
        found: Readings = {}
        words = sentence.tokens[at : at + LONGEST_PLACE]
        if {"holiday", "holidays"}.isdisjoint(sentence.keys[max(0, at - 8) : at + 8]):
            return found  # The library of holidays is slow to load.
        for count in range(1, len(words) + 1):
            text = " ".join(each.text for each in words[:count]).replace(" - ", "-")
            text = text.replace(" . ", "").replace(" ( ", " ").removesuffix(" )")
            # "In it" and "in my" are no countries.
            is_meant = len(text) > 3 or text.isupper() or text.lower() in ("us", "uk", "usa")
            is_meant = is_meant or sentence.key(at + count) in ("holidays", "holiday")
            is_whole = (
                words[count - 1].key not in ",;(" and not text.endswith(" .")
            ) or text == "US ."
            if is_meant and is_whole and place_called(text):
                found[at + count] = text
        if words[1:] and words[1].key == "-" and not any(end > at + 2 for end in found):
            return {at + 3: "".join(each.text for each in words[:3])} if words[2:] else {}
        name = list(takewhile(lambda word: word.is_word and word.text.istitle(), words[:3]))
        name = [word for word in name if word.key not in NO_PLACES]
        if not name and words and sentence.key(at - 1) == "in" and words[0].key not in NO_PLACES:
            name = words[:1]
        return found or ({at + len(name): " ".join(word.text for word in name)} if name else {})


def _of(place: str, second: str | None = None) -> Facts:
    if second is None or place_called(second) == place_called(place):
        return {"holidays": place}
    if part := place_called(f"{place} {second}"):
        return {"holidays": part}
    return {"ambiguous": "names two places, and a schedule has the holidays of one."}


Places("holiday_place")
holidays = Part("holidays")
holidays.means({f"[a|the] {HOLIDAYS}": {"holidays": True}})
holidays.reads(f"[a|the] <holiday_place> [and|or|/ <holiday_place>] {HOLIDAYS}", _of)
IN = f"[a|the] {HOLIDAYS} in|of|for [the]"
holidays.reads(f"{IN} <holiday_place>", _of)
holidays.reads(
    f"{IN} <holiday_place> and|or|,|/ <holiday_place>",
    lambda place, second: _of(place, second) if place_called(second) else None,
)
option.means({f"(including | also|even on) {HOLIDAYS}": {"holidays": None}})
