"""What people call time zones, besides their IANA names. Each table has lists by zone."""

# People write EST all year round, and mean the clock in New York.
ABBREVIATIONS = {
    "UTC": "utc, gmt, z, zulu",
    "Etc/GMT+12": "aoe",
    "America/New_York": "et, est, edt",
    "America/Chicago": "ct, cst, cdt",
    "America/Denver": "mt, mst, mdt",
    "America/Los_Angeles": "pt, pst, pdt",
    "America/Anchorage": "akst, akdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Europe/London": "bst",
    "Europe/Berlin": "cet, cest",
    "Europe/Athens": "eet, eest",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Australia/Sydney": "aest, aedt, aet",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst, acdt",
    "Africa/Lagos": "wat",
    "Asia/Karachi": "pkt",
    "Asia/Manila": "pht",
    "Asia/Jakarta": "wib",
    "Pacific/Auckland": "nzst, nzdt, nzt",
}
REGIONS = {
    "America/New_York": "eastern, east coast",
    "America/Chicago": "central",
    "America/Denver": "mountain",
    "America/Los_Angeles": "pacific, west coast",
    "Europe/Berlin": "central european",
    "UTC": "greenwich mean, universal, coordinated universal",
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
    "America/New_York": "nyc, ny, boston, miami, atlanta, philadelphia, dc, new york city",
    "America/Chicago": "dallas, houston, austin, texas",
    "America/Los_Angeles": "la, sf, seattle, california, san francisco, san diego",
    "America/Phoenix": "arizona",
    "America/Sao_Paulo": "rio, são paulo",
    "Pacific/Honolulu": "hawaii",
    "Europe/London": "uk, england, edinburgh, manchester",
    "Europe/Dublin": "ireland",
    "Europe/Berlin": "germany, munich, frankfurt, hamburg",
    "Europe/Paris": "france",
    "Europe/Madrid": "spain, barcelona",
    "Europe/Rome": "italy, milan",
    "Europe/Zurich": "switzerland, geneva",
    "Asia/Jerusalem": "israel, tel aviv",
    "Asia/Kolkata": "india, mumbai, bangalore, bengaluru, pune, chennai, hyderabad, delhi, "
    "new delhi",
    "Asia/Shanghai": "china, beijing, shenzhen",
    "Asia/Tokyo": "japan, osaka",
    "Asia/Seoul": "korea",
    "Pacific/Auckland": "nz, wellington, new zealand",
}
"""These add to the cities that IANA names."""
AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Pacific")
ORDINARY_WORDS = ("wake", "easter", "midway", "center", "north", "south", "west", "act", "virgin")
IST_ZONES = ("Asia/Kolkata", "Asia/Calcutta", "Europe/Dublin", "Asia/Jerusalem")
"""IST may be India's, Ireland's or Israel's time. Only the speaker's own zone can say which."""


def by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: zone for zone, names in table.items() for name in names.split(", ")}
