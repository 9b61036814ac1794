"""Read and validate settings from WAKEFUL_* variables and the data folder."""

import json
import os
import secrets
import shlex
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import environ
import tzlocal
from django.core.exceptions import ImproperlyConfigured

from wakeful.errors import Invalid, quote
from wakeful.host import home_folder, variables_in_file
from wakeful.timing import find_zone, read_zone
from wakeful.upkeep import folder

VARIABLES = {"WAKEFUL_HOME", "WAKEFUL_TOKEN"}
"""The name of every variable that is read, so that `doctor` can spot a misspelt one."""
ENGINES = ("django.db.backends.sqlite3", "django.db.backends.postgresql")


def recall_connection(name: str) -> None:
    """Load the settings that `wakeful connect` saved. The real environment overrides them."""
    with suppress(OSError):
        saved = json.loads((home_folder() / "connections" / f"{name}.json").read_text())
        os.environ.update(saved["settings"] | dict(os.environ))


def avoid_system_proxies() -> None:
    """Stop Apprise from using macOS's proxy settings, which Wakeful's own calls ignore."""
    if not getproxies_environment():
        os.environ["no_proxy"] = "*"


def open_home() -> Path:
    """Create the data folder if needed, and load its `.env`. The real environment overrides it."""
    home = home_folder()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.share(home)
        folder.drop_foreign_log(home)
        os.environ.update(variables_in_file(home) | dict(os.environ))
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{home / '.env'} is not UTF-8 text.") from None
    except ValueError:
        detail = f"{home / '.env'} has a NUL, or a character that this locale lacks."
        raise ImproperlyConfigured(detail) from None
    except FileExistsError:
        raise ImproperlyConfigured(f"WAKEFUL_HOME, {home}, is not a folder.") from None
    except OSError as error:
        raise ImproperlyConfigured(f"WAKEFUL_HOME can't be used: {error}.") from None
    return home


def text(name: str, default: str = "") -> str:
    VARIABLES.add(f"WAKEFUL_{name}")
    return os.environ.get(f"WAKEFUL_{name}", "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int, least: int = 0) -> int:
    with suppress(ValueError):
        value = int(text(name, str(default)))
        if least <= value < 2**31:
            return value
    raise _bad(name, f"a whole number, {least} or more")


def optional_number(name: str, least: int = 0) -> int | None:
    return number(name, 0, least) if text(name) else None


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower().replace("-", "_")
    if value not in (default, *others):
        raise _bad(name, f"one of {', '.join((default, *others))}")
    return value


def path(name: str, default: Path) -> Path:
    return Path(text(name) or default).expanduser().resolve()


def flag(name: str) -> bool:
    yes = ("true", "yes", "on", "1")
    return choice(name, "false", "no", "off", "0", *yes) in yes


def address(name: str, *, is_a_base: bool = True) -> str:
    with suppress(ValueError):
        url = urlsplit(text(name))
        if not text(name) or (url.scheme in ("http", "https") and url.hostname and url.port != 0):
            return url.geturl().rstrip("/" if is_a_base else "")
    raise _bad(name, "an address that starts with http:// or https://")


def target(name: str) -> list[str]:
    """Read a URL or a command, split into words as a shell would split it."""
    try:
        return shlex.split(text(name))
    except ValueError:
        raise _bad(name, "a URL, or a command with its quotes closed") from None


def zone() -> str:
    """Return WAKEFUL_TIMEZONE if it is set, or else the host's time zone."""
    if name := text("TIMEZONE"):
        try:
            return str(read_zone(name))
        except Invalid as error:
            raise ImproperlyConfigured(f"WAKEFUL_TIMEZONE: {error.detail}") from None
    try:
        return str(find_zone(tzlocal.get_localzone_name() or "UTC"))
    except (Invalid, LookupError, ValueError):
        return "UTC"


def database(home: Path, url: str) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": ENGINES[0], "NAME": home / folder.DATABASE}
    if url:
        config = {}
        if url.startswith(("postgres", "sqlite")):
            with suppress(ValueError):
                config = environ.Env.db_url_config(url)
    if config.get("ENGINE") not in ENGINES or not config.get("NAME"):
        # The address may hold a password, so it is not quoted.
        raise ImproperlyConfigured("WAKEFUL_DATABASE_URL must be postgres://USER:PASS@HOST/NAME.")
    if config["ENGINE"] == ENGINES[0]:
        # IMMEDIATE makes each transaction the only writer, which stands in for row locks.
        # With secure_delete, what is erased or pruned does not linger in free pages.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON"
        options = {"transaction_mode": "IMMEDIATE", "init_command": pragmas}
        return config | {"OPTIONS": options | {"timeout": 30}}
    # With the system's default timeouts, a lost connection would hang for hours.
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    return config | {"OPTIONS": timeouts | config.get("OPTIONS", {})}


def broker(name: str) -> str:
    url = text(name)
    needed = ["django_celery_beat", *(["redis"] if url.startswith("redis") else [])]
    if url and not all(map(find_spec, needed)):
        raise ImproperlyConfigured(f"WAKEFUL_{name} needs Wakeful's extra: pip install '.[celery]'")
    return url


def secret_key(home: Path) -> str:
    """Return the secret key, generating it on first use.

    The file is hard-linked into place, so that processes that start together get the same key.
    """
    if key := text("SECRET_KEY"):
        return key
    path = home / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as file, suppress(FileExistsError):
            file.write(secrets.token_urlsafe(50))
            file.flush()
            os.fsync(file.fileno())
            path.hardlink_to(file.name)
    return path.read_text().strip()


def _bad(name: str, expected: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"WAKEFUL_{name} is {quote(text(name))}; it must be {expected}.")
