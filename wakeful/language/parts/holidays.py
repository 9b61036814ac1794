"""Public holidays that are left out, and whose they are."""

from wakeful.language.grammar import Part, Readings, Sentence
from wakeful.language.parts.kinds import option
from wakeful.timing.public_holidays import place_called

LONGEST_PLACE = 5
SORTS = "public|bank|federal|national|legal|statutory"
HOLIDAYS = f"[{SORTS}] holiday|holidays"
LEFT_OUT = (
    "([but] except [for|on] | excluding|skipping|skip | [but] not|never|unless [on | it's | it is]"
    " | other than | apart from) [a|the]"
)


class Places(Part):
    """Words that name a place. An unknown one counts if it has a capital, so that it is refused."""

    def readings(self, sentence: Sentence, at: int) -> Readings:
        found: Readings = {}
        words = sentence.tokens[at : at + LONGEST_PLACE]
        for count in range(1, len(words) + 1):
            text = " ".join(each.text for each in words[:count]).replace(" - ", "-")
            # "In it" and "in my" are no countries.
            is_meant = len(text) > 3 or text.isupper() or text.lower() in ("us", "uk", "usa")
            if is_meant and words[count - 1].key not in ",.;" and place_called(text):
                found[at + count] = text
        if words[1:] and words[1].key == "-" and not any(end > at + 2 for end in found):
            return {at + 3: "".join(each.text for each in words[:3])} if words[2:] else {}
        is_a_name = words and words[0].text[0].isupper() and words[0].key not in SORTS.split("|")
        return found or ({at + 1: words[0].text} if is_a_name else {})


Places("holiday_place")
option.means({f"{LEFT_OUT} {HOLIDAYS}": {"holidays": True}})
option.reads(f"{LEFT_OUT} <holiday_place> {HOLIDAYS}", lambda place: {"holidays": place})
option.reads(f"{LEFT_OUT} {HOLIDAYS} in|of|for [the] <holiday_place>", lambda p: {"holidays": p})
option.means({f"(including | also|even on) {HOLIDAYS}": {"holidays": None}})
