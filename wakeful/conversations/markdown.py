"""Rendering a message's Markdown as HTML that is safe to show."""

from functools import cache, lru_cache
from typing import Any

import nh3


@cache
def markdown() -> Any:
    """Build the parser. It escapes HTML, and shows no images, which could track their readers."""
    from markdown_it import MarkdownIt  # noqa: PLC0415  Most commands don't need it.

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable("image")


@lru_cache(maxsize=512)
def as_html(text: str) -> str:
    return nh3.clean(markdown().render(text), url_schemes={"http", "https", "mailto"})
