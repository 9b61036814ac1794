"""The host's data folder, environment and proxies, and the access file for local commands."""

import json
import os
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import (  # type: ignore[attr-defined]
    getproxies_environment,
    proxy_bypass_environment,
)

from dotenv import dotenv_values
from platformdirs import user_data_path

TOKEN_START = "wkh_"
RUN_TOKEN_START, USER_TOKEN_START = "exe_", "con_"
FOLDER_HEADER = "Wakeful-Folder"
"""The header in which a command on the host sends its working directory."""
FILE = "server.json"
MACOS_FOLDERS = (
    "macOS keeps a service out of Documents, Desktop, Downloads, iCloud Drive and other disks. To "
    f"work there, give Full Disk Access to {Path(sys.executable).resolve()}, under Privacy & "
    "Security in System Settings."
)
_ZONE_AT_START = {name: value for name, value in os.environ.items() if name == "TZ"}


class HostAccess(NamedTuple):
    url: str
    """The address that the server listens on."""
    public_url: str
    token: str
    variables: list[str] | None = None
    """The names of the server's environment variables, for `doctor`."""


def home_folder() -> Path:
    given = os.environ.get("WAKEFUL_HOME", "").strip()
    return Path(given or user_data_path("wakeful")).expanduser().absolute()


def narrow_token() -> str | None:
    """Return WAKEFUL_TOKEN if it is limited to one run or one user, or else None."""
    token = os.environ.get("WAKEFUL_TOKEN", "").strip()
    return token if token.startswith((RUN_TOKEN_START, USER_TOKEN_START)) else None


def variables_in_file(home: Path) -> dict[str, str]:
    """Read the data folder's `.env`. Wakeful's own names may be in any letter case there."""
    values = dotenv_values(home / ".env", encoding="utf-8-sig", interpolate=False)
    return {
        name.upper() if name.upper().startswith("WAKEFUL_") else name: value
        for name, value in values.items()
        if value is not None
    }


def host_variables() -> dict[str, str]:
    """Return the environment for a child Wakeful process, with the original TZ restored.

    Django sets TZ to UTC, which the child would mistake for the host's zone.
    """
    return {name: value for name, value in os.environ.items() if name != "TZ"} | _ZONE_AT_START


def grant_access(home: Path, url: str, public_url: str) -> None:
    """Write the access file, with a new token.

    The token changes at each start, because another program could have captured the old one by
    listening on the port while the server was stopped.
    """
    access = HostAccess(url, public_url, TOKEN_START + secrets.token_hex(26), sorted(os.environ))
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:  # Its mode is 0600.
        json.dump(access._asdict(), file)
    Path(file.name).replace(home / FILE)


def read_access(home: Path) -> HostAccess | None:
    try:
        return HostAccess(**json.loads((home / FILE).read_text()))
    except FileNotFoundError:
        return None


@lru_cache(maxsize=1024)
def proxy_for(url: str) -> str | None:
    """Return the proxy for a URL, reading the usual environment variables as curl does."""
    parts, proxies = urlsplit(url), getproxies_environment()
    proxy = proxies.get(parts.scheme.replace("ws", "http")) or proxies.get("all")
    if not proxy or proxy_bypass_environment(parts.netloc.rpartition("@")[2], proxies):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):  # A host name can't match a range such as 10.0.0.0/8.
            if ip_address(parts.hostname or "") in ip_network(entry.strip(), strict=False):
                return None
    # socks5h and socks4a only ask the proxy to resolve names, and our clients always do that.
    proxy = re.sub(r"^socks(5h?)?:", "socks5:", proxy.strip()).replace("socks4a:", "socks4:")
    return proxy if "://" in proxy else f"http://{proxy}"
