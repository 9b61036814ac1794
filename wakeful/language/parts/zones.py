"""Time zones, by name, city and abbreviation."""

from wakeful.language.grammar import Part
from wakeful.language.parts.kinds import firm, trailer
from wakeful.timing.zone_words import ABBREVIATIONS, PEOPLES, REGIONS, by_name
from wakeful.timing.zones import places

place = Part("place")
place.means({name.replace("-", " - "): zone for name, zone in places().items()})
region = Part("region")
region.means({f"[us] {name}": zone for name, zone in by_name(REGIONS).items()})
abbreviation = Part("abbreviation")
abbreviation.means(by_name(ABBREVIATIONS))

TIME = "[standard|daylight|summer|local] (time [zone] | timezone)"
firm.reads(f"[in] (<region> | <place>) {TIME}", lambda a, b: {"zone": a or b})
firm.reads(f"[in] [timezone|tz [:]] IANA [{TIME}]", lambda name: {"zone": name})
firm.means({f"{people} {TIME}": {"zone": zone} for people, zone in by_name(PEOPLES).items()})
# The tokenizer turns the "+" of "UTC+2" into "and".
firm.reads("[in] utc|gmt and (NUM | TIME)", lambda a, b: {"zone": f"+{a or b}"})
firm.reads("[in] utc|gmt - (NUM | TIME)", lambda a, b: {"zone": f"-{a or b}"})
trailer.reads(f"[in] <abbreviation> [{TIME}]", lambda zone: {"zone": zone})
trailer.reads("<region>", lambda zone: {"zone": zone})
trailer.reads("[in] <place>", lambda zone: {"place": zone})
trailer.means({"([in] my|our [local] | local) time": {}, "ist": {"zone": "IST"}})
