"""Escape user text, so that Markdown does not format it."""

import re

MARKUP = re.compile(r"[*`\\\[]|~~|(?<![^\W_])_|&\S+;|<\S+>|\n\s*[-+#>=|0-9]")
QUOTATION = re.compile(r"""``.*?``|`[^`\n]*`|(?<!\w)(['"])(?:\\.|(?!\1)[^\\\n]){1,400}\1(?!\w)""")


def as_text(text: str) -> str:
    """Make user text safe for Markdown: as a code span if it has markup, else unchanged."""
    return as_code(" ".join(text.splitlines())) if MARKUP.search(text) else text


def with_quotations_as_text(markdown: str) -> str:
    """Keep Markdown from formatting the strings that `errors.quote` has put in a sentence."""
    return QUOTATION.sub(lambda found: as_text(found[0]) if found[1] else found[0], markdown)


def as_code(value: object, limit: int = 4096) -> str:
    """Wrap user text in a one-line code span, so that Markdown shows it literally."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)[:limit])
    text += "…" if len(str(value)) > limit else ""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
