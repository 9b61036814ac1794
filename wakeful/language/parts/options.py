"""Phrases that say how a wake-up is to run, rather than when."""

from wakeful.language.grammar import ListOf, Part, option
from wakeful.language.parts.spans import LENGTHS

IT = "(it | this|the [schedule|one|task])"
NOT = "(not|never|don't|stop | do not | no longer)"
PAST = "[any|the] [prior|previous|chat|conversation|message|thread] history|context"
OF_CONTEXT = "message|messages [of|as|for history|context]"
LAST = "[only|just] [the] [last|latest|previous|recent | most recent]"
REPLY = "reply|replies|replied|respond|responds|responded|answer|answers|answered"
ANYONE = "they|he|she|i|we|you|someone|somebody|anyone|anybody"
DONE = (
    "until ([it's|its | it is | i'm | i am] [marked [as]] done|finished|completed|acknowledged"
    " | i|someone|somebody (mark|marks [it] [as] done | do|does it | confirm|confirms))"
)

option.means(
    {
        f"([do|run {IT}] quietly|silently | in silent|quiet mode)": {"silent": True},
        "silent [mode|run]": {"silent": True},
        f"make|keep {IT} silent|quiet": {"silent": True},
        f"(make|keep {IT} visible | visibly)": {"silent": False},
        f"{NOT} [be|being|run|running | make|do|run {IT}] silent|silently|quietly": {
            "silent": False
        },
        f"(without|no | with|using|use no|zero) {PAST}": {"history_limit": 0},
        "context [-] free": {"history_limit": 0},
        f"restore|use|with|using [the] full|unlimited|all {PAST}": {"history_limit": None},
        "(remove|without [the] history limit | [with] no history limit)": {"history_limit": None},
        "in (a new|fresh|separate | its own) thread [every time]": {"new_thread": True},
    }
)
option.reads(
    f"with|using|use|include|including|keep|keeping {LAST} <count> {OF_CONTEXT}",
    lambda n: {"history_limit": n},
)
option.reads(
    f"limit [the] {PAST} to {LAST} <count> [message|messages]", lambda n: {"history_limit": n}
)
option.means({"with|using|include|including [only|just] the last message": {"history_limit": 1}})
option.reads(f"[only|just] last <count> {OF_CONTEXT} [only]", lambda n: {"history_limit": n})
option.reads(f"the last <count> {OF_CONTEXT} only", lambda n: {"history_limit": n})
option.reads("[with [a]] history limit [:|=|of] <count>", lambda n: {"history_limit": n})

name = Part("name")
name.reads("MENTION", lambda text: text[1:].lower())
ListOf("names", name, "(, | [,] or)")
NOT_YET = "(don't|doesn't|haven't|hasn't | do|does|have|has not)"
BY_THEN = "[first | before|by then | in the meantime | here]"
option.means(
    {
        f"unless (({ANYONE} [has|have] | they've) {REPLY} | i|we hear back | there's a reply) "
        f"{BY_THEN}": {"unless_reply": True},
        f"if ({ANYONE} {NOT_YET} {REPLY}) {BY_THEN}": {"unless_reply": True},
    }
)
option.reads(
    f"(unless <names> [has|have] | if <names> {NOT_YET}) {REPLY} {BY_THEN}",
    lambda a, b: {"unless_reply": list(a or b)},
)

gap = Part("nag_gap")
gap.reads("every <span>", lambda span: round(span.rough_seconds))
gap.reads("every <unit>", lambda unit: round(LENGTHS[unit].rough_seconds))
gap.means({"hourly": 3600, "daily": 86_400})
NAG = "(nag|nagging | keep nagging|reminding|asking|pinging|bugging) [me|us|them]"
option.reads(f"[and] [then] {NAG} <nag_gap> [{DONE}]", lambda s: {"nag_seconds": s})
option.reads(
    f"(and|then [then] [again | repeat | remind me [again]] | repeat|repeating) <nag_gap> {DONE}",
    lambda s: {"nag_seconds": s},
)

option.reads(
    "([with] quiet [hours] [:|are] | [but] not|never|except | excluding|skipping | stay quiet) "
    "<window>",
    lambda edges: {"quiet_hours": edges},
)
