"""Time zones, by name, city and abbreviation."""

from wakeful.language.grammar import Part
from wakeful.language.parts.kinds import firm, trailer
from wakeful.timing.zones import zone_names

# People write EST all year round, and mean the clock in New York.
ABBREVIATIONS = {
    "UTC": "utc|gmt|z|zulu",
    "Etc/GMT+12": "aoe",
    "America/New_York": "et|est|edt",
    "America/Chicago": "ct|cst|cdt",
    "America/Denver": "mt|mst|mdt",
    "America/Los_Angeles": "pt|pst|pdt",
    "America/Anchorage": "akst|akdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Europe/London": "bst",
    "Europe/Berlin": "cet|cest",
    "Europe/Athens": "eet|eest",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Australia/Sydney": "aest|aedt|aet",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst|acdt",
    "Africa/Lagos": "wat",
    "Asia/Karachi": "pkt",
    "Asia/Manila": "pht",
    "Asia/Jakarta": "wib",
    "Pacific/Auckland": "nzst|nzdt|nzt",
}
IST = "IST"
"""IST may be India's, Ireland's or Israel's time. Only the speaker's own zone can say which."""
REGIONS = {
    "America/New_York": "(eastern | east coast)",
    "America/Chicago": "central",
    "America/Denver": "mountain",
    "America/Los_Angeles": "(pacific | west coast)",
    "Europe/Berlin": "central european",
    "UTC": "(greenwich mean | [coordinated] universal)",
}
PEOPLES = {
    "Europe/London": "british",
    "Europe/Dublin": "irish",
    "Europe/Berlin": "german",
    "Europe/Paris": "french",
    "Europe/Zurich": "swiss",
    "Asia/Kolkata": "indian",
}
PLACES = {
    "America/New_York": "(nyc|ny|boston|miami|atlanta|philadelphia|dc | new york city)",
    "America/Chicago": "dallas|houston|austin|texas",
    "America/Los_Angeles": "(la|sf|seattle|california | san francisco|diego)",
    "America/Phoenix": "arizona",
    "America/Sao_Paulo": "(rio | s\u00e3o paulo)",
    "Pacific/Honolulu": "hawaii",
    "Europe/London": "uk|england|edinburgh|manchester",
    "Europe/Dublin": "ireland",
    "Europe/Berlin": "germany|munich|frankfurt|hamburg",
    "Europe/Paris": "france",
    "Europe/Madrid": "spain|barcelona",
    "Europe/Rome": "italy|milan",
    "Europe/Zurich": "switzerland|geneva",
    "Asia/Jerusalem": "(israel | tel aviv)",
    "Asia/Kolkata": "(india|mumbai|bangalore|bengaluru|pune|chennai|hyderabad | [new] delhi)",
    "Asia/Shanghai": "china|beijing|shenzhen",
    "Asia/Tokyo": "japan|osaka",
    "Asia/Seoul": "korea",
    "Pacific/Auckland": "(nz|wellington | new zealand)",
}
AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Pacific")
ORDINARY_WORDS = ("wake", "easter", "midway", "center", "north", "south", "west", "act", "virgin")

place = Part("place")
place.means({pattern: zone for zone, pattern in PLACES.items()})
place.means(
    {
        city.replace("_", " ").replace("-", " - "): name
        for lower, name in zone_names().items()
        if name.startswith(AREAS) and (city := lower.rpartition("/")[2]) not in ORDINARY_WORDS
    }
)
region = Part("region")
region.means({f"[us] {pattern}": zone for zone, pattern in REGIONS.items()})
abbreviation = Part("abbreviation")
abbreviation.means({pattern: zone for zone, pattern in ABBREVIATIONS.items()})

TIME = "[standard|daylight|summer|local] (time [zone] | timezone)"
firm.reads(f"[in] (<region> | <place>) {TIME}", lambda a, b: {"zone": a or b})
firm.reads(f"[in] [timezone|tz [:]] IANA [{TIME}]", lambda name: {"zone": name})
firm.means({f"{people} {TIME}": {"zone": zone} for zone, people in PEOPLES.items()})
# The tokenizer turns the "+" of "UTC+2" into "and".
firm.reads("[in] utc|gmt and (NUM | TIME)", lambda a, b: {"zone": f"+{a or b}"})
firm.reads("[in] utc|gmt - (NUM | TIME)", lambda a, b: {"zone": f"-{a or b}"})
trailer.reads(f"[in] <abbreviation> [{TIME}]", lambda zone: {"zone": zone})
trailer.reads("<region>", lambda zone: {"zone": zone})
trailer.reads("[in] <place>", lambda zone: {"place": zone})
trailer.means(
    {
        "([in] my|our [local] | local) time": {},
        "ist": {"zone": IST},
    }
)
