"""Call the server's REST API: on the host as its owner, and elsewhere with a token."""

import os
import re
from collections.abc import Iterator
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote as in_url
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, OpenerDirector, ProxyHandler, Request, build_opener

from wakeful import exact_json
from wakeful.errors import Refusal, TooLarge, Unavailable, quote
from wakeful.host import FOLDER_HEADER, home_folder, proxy_for, read_access

Json = dict[str, Any]

SECONDS = 120
"""The timeout of a request. It is long, since creating a wake-up may wait for a model."""
LOOPBACK = ("127.0.0.1", "localhost", "::1")
HOW_TO_START = "Start it with `wakeful serve`, or at each login with `wakeful service install`."


class ServerRefusal(Refusal):
    def __init__(self, status: int, body: Json) -> None:
        super().__init__(body["detail"])
        self.status, self.fields = status, body.get("fields", {})


class Access(NamedTuple):
    url: str
    token: str
    is_owners: bool = False


def access() -> Access:
    """Return the server's URL and token. They are not cached: a restart changes the owner's."""
    url, token = os.environ.get("WAKEFUL_URL", "").strip(), os.environ.get("WAKEFUL_TOKEN")
    url = url.rstrip("/")
    if url and not re.fullmatch(r"(?i)https?://[!-~]+", url):
        raise Refusal(f"WAKEFUL_URL is {quote(url)}; it must start with http:// or https://.")
    if token is not None and not re.fullmatch("[!-~]+", token := token.strip()):
        raise Refusal("WAKEFUL_TOKEN is set, but holds no key. Set it to one, or unset it.")
    if url and token:
        return Access(url, token)
    host = read_access(home := home_folder())
    if url and not (host and url in (host.url, host.public_url)):
        raise Refusal(
            f"WAKEFUL_URL names {url}, so set WAKEFUL_TOKEN to a key for that server. "
            "On its host, `wakeful key create NAME` makes one."
        )
    if not host:
        raise Unavailable(f"Wakeful is not running with its data in {home}. {HOW_TO_START}")
    return Access(host.url, token or host.token, is_owners=not token)


def current_folder() -> str:
    try:
        return str(Path.cwd())
    except FileNotFoundError:
        return ""


def get(path: str, **query: object) -> Any:
    return call("GET", _with_query(path, query))[0]


def post(path: str, body: Json | None = None) -> Any:
    return call("POST", path, body or {})[0]


def every(path: str, **query: object) -> Iterator[Json]:
    """Yield the items of a list from all of its pages."""
    following: str | None = _with_query(path, query | {"limit": 1000})
    while following:
        page, link = call("GET", following)
        yield from page
        following = link and f"{path}?{urlsplit(link).query}"


def call(method: str, path: str, body: Json | None = None) -> tuple[Any, str | None]:
    """Send a request, and return its JSON and the URL of the next page, if there is one.

    `path` is relative to /api, unless it starts with a slash.
    """
    url, token, is_owners = access()
    data = None if body is None else exact_json.dumps(body).encode()
    TooLarge.check(data or b"")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    if is_owners:
        headers[FOLDER_HEADER] = in_url(current_folder(), errors="replace")
    address = url + (path if path.startswith("/") else f"/api/{path}")
    try:
        status, text, link = _send(Request(address, data, headers, method=method))
    except (OSError, HTTPException, ValueError) as error:
        raise _unreachable(url, getattr(error, "reason", error), method) from None
    try:
        answer = exact_json.loads(text)
    except ValueError:
        raise Unavailable(
            f"{url} answered {status} with no JSON. Is it a Wakeful server?"
        ) from None
    if status >= 300 and isinstance(answer, dict) and "detail" in answer:
        raise ServerRefusal(status, answer)
    if status >= 300 and path != "/health":  # An unhealthy server answers 503, with its report.
        raise Unavailable(f"{url} answered {status}, but not as Wakeful does. Is it a proxy?")
    following = re.match(r'<(.+)>; rel="next"', link)
    return answer, following[1] if following else None


class NoRedirects(HTTPRedirectHandler):
    """Refuses redirects, which could carry the token to another host."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


@cache
def _opener(proxy: str | None) -> OpenerDirector:
    """Build an opener. It is cached, since building one loads the system's certificates."""
    if not (proxy and proxy.startswith("socks")):
        proxies = dict.fromkeys(["http", "https"], proxy) if proxy else {}
        return build_opener(NoRedirects, ProxyHandler(proxies))
    import socks  # noqa: PLC0415
    from sockshandler import SocksiPyHandler  # noqa: PLC0415

    to = urlsplit(proxy)
    login = [each and unquote(each) for each in (to.username, to.password)]
    handler = SocksiPyHandler(
        socks.PROXY_TYPES[to.scheme.upper()], to.hostname, to.port, True, *login
    )
    return build_opener(NoRedirects, ProxyHandler({}), handler)


def _send(request: Request) -> tuple[int, bytes, str]:
    is_local = urlsplit(request.full_url).hostname in LOOPBACK or access().is_owners
    opener = _opener(None if is_local else proxy_for(request.full_url))
    try:
        response = opener.open(request, timeout=SECONDS)
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read(), response.headers.get("Link", "")


def _unreachable(url: str, cause: object, method: str) -> Unavailable:
    if isinstance(cause, ConnectionRefusedError):
        return Unavailable(f"Wakeful is not running at {url}. {HOW_TO_START}")
    doubt = "" if method == "GET" else " Look with `wakeful ls` before you try again."
    return Unavailable(f"There is no answer from {url}: {cause}.{doubt}")


def _with_query(path: str, query: dict[str, object]) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path
