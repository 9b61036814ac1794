"""Classes of ordinary words. They show whether a time beside them is the task's own."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = words("the a an my our your his her their its that this")
SUBJECTS = words(
    """i i'm im i've i'll we we're we've we'll they they're they've he she he's she's it's that's
    there there's you're is are was were isn't aren't has had got does doesn't won't can't"""
)
SMALL_WORDS = words(
    """to and then that about please pls plz with without for so if in on at from by of but using
    via i we you the a thanks thx ok unless because re regarding i'll it instead too"""
)
CLAUSE_OPENERS = words(
    """that about whether if why what what's which who when where how because saying regarding re
    say"""
)
CLAUSE_CLOSERS = words(", ; . ! ? - then") | {"\n"}
ABBREVIATIONS = words("no nr mr mrs ms dr vs ref inv")
"""The full stop after one of these closes no clause."""

ASKS = words(
    "remind ping nudge tell wake alert notify buzz poke message text reminded reminding remember"
)
ALARMS = words("reminder alarm timer alert nudge")
VERBS = (
    ASKS
    | words(
        """list show summarize summarise report forecast plan email send give pull fetch find get
        post export compare compile draft prepare print calculate count predict book block poll
        retry rerun scale upgrade prune dump inspect commit rebase revert restore"""
    )
    | words(
        """add analyse analyze announce answer apply approve archive ask assign attend audit back
        backup ban bring brush build bump buy call cancel change charge chase check clean clear
        close collect confirm cook copy create cut delete deploy do download drink drive drop eat
        empty feed file fill finish fix flip flush follow generate go grab head invite join kick
        leave let lock log look make meditate meet merge message monitor move mow open order pack
        pay phone pick ping practice practise publish purge push put read rebuild reconcile record
        refill refresh register release remove renew reply request reset restart review ring rotate
        run save scan schedule see set share sign stand start stop stretch study submit swap sweep
        switch sync take test transfer triage try turn update upload verify visit walk wash watch
        water write"""
    )
)
"""The verbs with which a task most often begins."""

NEVER_THE_TIME = words(
    "to of since than as before after good last from dated into onto named called titled tagged"
)
"""A time after one of these is that word's object: "move it to Friday"."""
SAYS_WHEN = words(
    """for is are was were it's its due about scheduled planned starts begins ends expires closes
    opens leaves arrives lands happens happened runs ran departs renews starting"""
)
"""A time after one of these is an event's: "the train leaves at 5"."""
COUNTED_THINGS = words(
    """floor page attempt try time line row step item percent street degrees dollars euros people
    avenue st ave place one thing"""
)

LINKS = words("at on in of for to by the a an and - ( ) : / only just its each")
LIMITS = words(
    """before after until since within between through from during except excluding but not or
    without starting beginning ending every"""
)
"""These change a time that stands beside them."""
TIME_WORDS = words(
    """NUM ORD TIME DATE ISO QUARTER am pm o'clock noon midnight today tomorrow tonight yesterday
    next last previous following other alternate odd even half end start beginning middle mid rest
    early late earlier later ago past twice times total weekend weekends weeknights holiday
    holidays mornings afternoons evenings nights hourly daily weekly monthly yearly term semester
    season summer winter"""
)
"""Words about time, other than the names of numbers, units, weekdays, months and parts of a day."""
