"""The marker with which a silent run says that it has nothing to report."""

import re

MARKER = re.compile(r"""[\s*_`"'\[(<]*NO\\?_REPLY[\s*_`"'\])>.!]*""", re.IGNORECASE)


def findings_in(reply: str) -> str:
    """The marker counts alone on the first or last line. In a sentence it is just a word."""
    lines = reply.strip().split("\n")
    for end in (0, -1):
        if lines and MARKER.fullmatch(lines[end][:100]) and len(lines[end]) <= 100:
            del lines[end]
    return "\n".join(lines).strip()
