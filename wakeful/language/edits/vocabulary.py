"""The words with which people speak of a schedule, rather than of its task."""

from wakeful.language.vocabulary import SMALL_WORDS, words

MOVES = words(
    """change move switch swap shift push reschedule replace bump update alter adjust changed moved
    switched shifted rescheduled"""
)
LATER = words(
    "later push pushed delay delayed postpone postponed back off out snooze another defer more"
)
EARLIER = words("earlier sooner prepone preponed advance anticipate pull up")
BRINGS = words("bring brought pull")
"""With one of these verbs, "forward" means earlier. Without one, it is ambiguous."""

ADDS = words("add adding also plus another extra include including additionally")
DROPS = words(
    """not don't dont never skip drop remove cancel delete without except rid scrap lose exclude
    ditch"""
)
ENDS = words("stop stops end ends ending finish finishes last final over extend wrap done knock")
STARTS = words("start starts starting begin begins resume restart pick first next")
PAUSES = words("pause hold suspend skip wait not don't dont nothing snooze")
IS_UNWANTED = words("not no wrong off doesn't don't isn't aren't won't can't bad")
CORRECTS = words("no sorry actually mean meant wait rather")

STEERS = MOVES | words(
    """make put set do run have try use keep leave let go get take turn fix reset repeat continue
    carry add drop remove cancel delete skip stop start end finish bring pull pause resume send
    remind ping give fire schedule extend shorten slow speed reduce increase stretch hold back
    edit correct limit restrict cut pick wake tell notify alert"""
)
"""Verbs that are about the schedule, unless they have an object of their own."""

POINTERS = words("it this that them these those both everything me us all one ones")
FRAMING = (
    SMALL_WORDS
    | STEERS
    | POINTERS
    | LATER
    | EARLIER
    | ADDS
    | DROPS
    | ENDS
    | STARTS
    | CORRECTS
    | words(
        """a an its my our your schedule task text reminder reminders job alarm time times timing
        timings date day days week weeks month months year hour hours window interval intervals
        frequency gap zone timezone cadence slot whole same new only just again now still going
        forward instead rather than as well be is are should could can would will shall let's lets
        i'd we'd want wants need needs like prefer better best fine good great enough plenty works
        work okay yes yeah yep nah oops hmm hey hi hello thank cheers ta kindly how what maybe very
        much really usual before after until anymore any longer every each into or there down
        against doing running ask said correct right exactly sharp local onwards included
        inclusive"""
    )
)
