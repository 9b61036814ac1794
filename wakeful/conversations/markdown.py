"""A message as HTML that is safe to show."""

from functools import cache, lru_cache
from typing import Any

import nh3


@cache
def markdown() -> Any:
    """HTML stays text. An image is not shown, since its host would learn who has read it."""
    from markdown_it import MarkdownIt  # noqa: PLC0415  Most commands are spared loading it.

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable("image")


@lru_cache(maxsize=512)
def as_html(text: str) -> str:
    return nh3.clean(markdown().render(text), url_schemes={"http", "https", "mailto"})
