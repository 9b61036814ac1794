"""Pure functions that split Markdown, and render it in a chat service's own markup."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wakeful.conversations.markdown import markdown

if TYPE_CHECKING:
    from markdown_it.token import Token

FENCE = re.compile(r"^ {0,3}(```+|~~~+).{0,40}$", re.MULTILINE)
PIECE = re.compile(r"[^\n]{0,399}\n|.{0,399} |.{1,400}", re.DOTALL)
"""Matches one line, or up to 400 characters of a longer line, ending at a space if possible."""
SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
BETWEEN = {"tr": " | "} | dict.fromkeys(["blockquote", "li", "table", "tbody"], "\n")


def split(text: str, size: Callable[[str], int], largest: int) -> list[str]:
    """Split text into parts, at line ends if possible. A split code block is reopened."""
    parts, total = [""], 0
    for piece in PIECE.findall(text):
        if total + size(piece) > largest:
            fences = [found[0] for found in FENCE.finditer(parts[-1])]
            parts.append(f"{fences[-1]}\n" if len(fences) % 2 else "")
            total = size(parts[-1])
        parts[-1] += piece
        total += size(piece)
    return parts


@dataclass(frozen=True)
class Markup:
    escape: Callable[[str], str]
    forms: Mapping[str, str]
    """The format strings for `strong`, `em`, `s`, `code` and `pre`, with {} for the text."""
    link: Callable[[str, str], str]
    quote: Callable[[str], str]

    def render(self, text: str) -> str:
        """Render Markdown. Use a stack, since emphasis can nest past Python's recursion limit."""
        opened: list[Token] = []
        insides: list[list[str]] = [[]]
        for block in markdown().parse(text):
            for token in (block.children or []) if block.type == "inline" else [block]:
                if token.nesting > 0:
                    opened.append(token)
                    insides.append([])
                else:
                    done = self._whole(opened.pop(), insides.pop()) if token.nesting else None
                    insides[-1].append(self._leaf(token) if done is None else done)
        return "\n\n".join(insides[0])

    def _leaf(self, token: "Token") -> str:
        if token.tag == "code":
            form = self.forms["code" if token.type == "code_inline" else "pre"]
            return form.format(self.escape(token.content.rstrip("\n")))
        return {"br": "\n", "hr": "———"}.get(token.tag) or self.escape(token.content)

    def _whole(self, token: "Token", parts: list[str]) -> str:
        if token.tag in ("ul", "ol"):
            indent, items = "  " * token.level, enumerate(parts, int(token.attrs.get("start", 1)))
            marked = (f"{n}. {item}" if token.tag == "ol" else f"• {item}" for n, item in items)
            return "\n".join(indent + each for each in marked)
        text, address = BETWEEN.get(token.tag, "").join(parts), str(token.attrs.get("href", ""))
        if SAFE_LINK.match(address):
            return self.link(self.escape(address), text)
        if token.tag == "blockquote" and not token.level:
            return self.quote(text)
        tag = "strong" if token.type in ("heading_open", "thead_open") else token.tag
        return self.forms.get(tag, "{}").format(text) if text else ""
