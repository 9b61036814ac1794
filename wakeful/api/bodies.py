"""Parse and render JSON. A request's body is read as JSON whatever its Content-Type says."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.utils.encoders import JSONEncoder

from wakeful import exact_json
from wakeful.errors import Invalid, TooLarge, quote

DEEPEST = 20
TOO_DEEP = f"The JSON is nested too deeply: the limit is {DEEPEST} levels."


def read_json(body: bytes | str, deepest: int = DEEPEST) -> Any:
    try:
        value = exact_json.loads(body, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {str(error)[:200]}.") from None
    if is_deeper(value, deepest):
        raise Invalid(TOO_DEEP)
    return value


def is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not levels or any(is_deeper(each, levels - 1) for each in inner)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise Invalid(f"The field {quote(name)} is given twice.")
    return values


class JSONParser(BaseParser):
    media_type = "application/json"
    deepest = DEEPEST

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(TooLarge.LARGEST_BODY + 1)
        TooLarge.check(body)
        sent, caller = read_json(body, self.deepest), (parser_context or {})["request"].auth
        return caller.masked(sent) if caller else sent


class BatchParser(JSONParser):
    """Allows deeper JSON. Each item's depth is checked later, so a bad item fails alone."""

    deepest = 5 * DEEPEST


class JSONRenderer(BaseRenderer):
    media_type, format, charset = "application/json", "json", None

    def render(self, data: Any, *context: Any, **more: Any) -> bytes:
        """Render as ASCII, since an error may quote a lone surrogate, which UTF-8 can't encode."""
        options = {"cls": JSONEncoder, "allow_nan": False, "separators": (",", ":")}
        return b"" if data is None else exact_json.dumps(data, **options).encode()


class FirstChoice(BaseContentNegotiation):
    """Always picks the first parser and renderer, since curl labels JSON as a form by default."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
