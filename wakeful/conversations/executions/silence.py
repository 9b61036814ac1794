"""The marker with which a woken agent says that it has nothing to report."""

import re

MARKER = re.compile(r"\W*_*(?:(?i:NO\\?_REPLY)|NO[ -]?REPLY)_*\W*")
"""With any punctuation or markup round it. "No reply" and "noreply" may be findings, so a form
without the underscore needs capitals.
"""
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


def _is_marker(line: str) -> bool:
    return len(line) <= LONGEST_LINE and bool(MARKER.fullmatch(TAG.sub("", line)))
