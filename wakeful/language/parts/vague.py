"""Phrases that name no exact time. They are in the grammar to be refused, rather than ignored."""

from wakeful.language.grammar import bare, firm, trailer

MEALS = "breakfast|lunch|dinner|supper|work|school|class|bed"
LIGHT = "sunrise|sunset|dawn|dusk|daybreak|sundown|dinnertime|bedtime|teatime"
FEASTS = "passover|hanukkah|ramadan|diwali|eid|payday"
SEASONS = "spring|summer|autumn|fall|winter|term|semester"
SOME = "([a] few | several|some|many)"
OTHER_LANGUAGES = (
    "morgen|\u00fcbermorgen|heute|jeden|jede|t\u00e4glich|montag|dienstag|mittwoch|donnerstag|"
    "freitag|samstag|sonntag|demain|aujourd'hui|chaque|tous|lundi|mardi|mercredi|jeudi|vendredi|"
    "samedi|dimanche|ma\u00f1ana|hoy|cada|todos|lunes|martes|mi\u00e9rcoles|jueves|viernes|"
    "s\u00e1bado|domingo|domani|oggi|ogni|amanh\u00e3|hoje|elke|vandaag|imorgon|jutro"
)

NO_HOUR = {"vague": "names no time of day. Give one, such as 'at 13:00'.", "of": "clock"}
NO_DAY = {"vague": "names no day that can be worked out. Give a date, such as 'on 3 May'."}
NO_AMOUNT = {"vague": "is not exact. Give a number, such as 'in 3 hours' or 'every 3 hours'."}
PAST = {"past": "is in the past. Give a time that is still to come."}

firm.means(
    {
        f"(at|after|before|around|during|over|by [the] {MEALS}|{LIGHT} [time])": NO_HOUR,
        "([at] [the] middle of [the] day|night | overnight)": NO_HOUR,
        f"on|at|before|after|until|every|next|this {FEASTS}": NO_DAY,
        f"(next|this|every|until|during | in|during|over the) {SEASONS}": NO_DAY,
        "[on|over|at|during] next weekend": {
            "ambiguous": "could be this coming weekend or the one after. Name the day or the date."
        },
        "early|late [in] (<period> | <month> | [the] month|week)": NO_DAY,
        "(sometime | some time | at some point) (<period> | in <month> | soon|later)": NO_DAY,
        "(except [for|on] | excluding|skipping|skip | not|unless [on | it's a | it is a]) "
        "school|company|my|our|summer holiday|holidays": NO_DAY,
        f"in|every|after|for [the next] {SOME} <unit>": NO_AMOUNT,
        f"{SOME} (<unit> from now | times a|an|per <unit>)": NO_AMOUNT,
        "in|every <count> -|to|or <span>": NO_AMOUNT,
        "(within [the next] | in the next | in less|more than | in under|over) (<span> "
        "| <unit>)": NO_AMOUNT,
        "(in a bit|while|moment | in a little while|bit | every so often | every now "
        "and then)": NO_AMOUNT,
        "(bimonthly|semiweekly|biannually | bi - monthly|annually)": {
            "ambiguous": "could mean twice per period, or every other period. Give the interval "
            "or the days."
        },
        "every (other | <count> | <ordinal>) (weekday|weekdays | business|working day|days)": {
            "ambiguous": "could skip weekends or count through them. Name the days, as in "
            "'every Monday, Wednesday and Friday', or write 'every 2 days on weekdays'."
        },
        "(yesterday | [the] day before yesterday | <span> ago)": PAST,
        "[on] (last|previous | this past) (<weekday> | <month> | "
        "night|week|weekend|month|year)": PAST,
    }
)
bare.means(
    {OTHER_LANGUAGES: {"vague": "is not English, which is all that is read without a model."}}
)
trailer.means({f"({LIGHT} | all day|night)": NO_HOUR})
