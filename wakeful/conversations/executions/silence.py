"""The markers with which a woken agent says that it has nothing to report, or is done."""

import re

MARKER = re.compile(r"\W*_*(?:(?i:NO\\?_REPLY)|NO[ -]?REPLY)_*\W*")
"""With any punctuation or markup round it. "No reply" and "noreply" may be findings, so a form
without the underscore needs capitals.
"""
DONE = re.compile(r"[\s*_`#>\[(\"'-]*DONE[\s*_`\])\"'.!]*")
"""Only in capitals: agents end many an ordinary answer with "Done."."""
FENCE = re.compile(r"\s*(```|~~~)\w*\s*")
TAG = re.compile(r"</?(b|i|p|em|strong|code|reply|answer)>")
LONGEST_LINE = 100


def findings_in(reply: str) -> str:
    """The marker counts alone on the first or last line. In a sentence it is just a word."""
    lines = reply.strip().split("\n")
    if len(lines) > 2 and FENCE.fullmatch(lines[0]) and _is_marker(lines[1]):
        lines = lines[3:] if FENCE.fullmatch(lines[2]) else lines
    if len(lines) > 2 and FENCE.fullmatch(lines[-1]) and _is_marker(lines[-2]):
        lines = lines[:-3] if FENCE.fullmatch(lines[-3]) else lines
    for end in (0, -1):
        if lines and _is_marker(lines[end]):
            del lines[end]
    return "\n".join(lines).strip()


def without_done(reply: str) -> str | None:
    """None unless its last line is the marker, perhaps in a code block of its own."""
    lines = reply.strip().split("\n")
    is_fenced = len(lines) > 2 and FENCE.fullmatch(lines[-1]) and FENCE.fullmatch(lines[-3])
    last, rest = (lines[-2], lines[:-3]) if is_fenced else (lines[-1], lines[:-1])
    is_done = len(last) <= LONGEST_LINE and DONE.fullmatch(TAG.sub("", last))
    return "\n".join(rest).strip() if is_done else None


def _is_marker(line: str) -> bool:
    return len(line) <= LONGEST_LINE and bool(MARKER.fullmatch(TAG.sub("", line)))
