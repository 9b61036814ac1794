"""Text from outside, which can't be refused, made fit to keep."""

from wakeful.conversations.models import Message

CUT = f"\n\n[Cut at {Message.LONGEST:,} characters.]"


def storable(text: str) -> str:
    """An agent may send anything; a database takes no NUL, and no half of a surrogate pair."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()
    if len(text) > Message.LONGEST:
        text = text[: Message.LONGEST - len(CUT)] + CUT
    return text.encode(errors="replace").decode()
