"""A message as HTML that is safe to show."""

from functools import lru_cache

import nh3
from markdown_it import MarkdownIt

# HTML in it stays text. An image would be an outside request, which tells its host who read it.
MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable("image")
)


@lru_cache(maxsize=512)
def as_html(text: str) -> str:
    return nh3.clean(MARKDOWN.render(text), url_schemes={"http", "https", "mailto"})
