"""The secrets that a run is given, which are masked in everything that it sends back."""

import os
import re
from urllib.parse import unquote, urlsplit

from wakeful.conversations.models import Execution
from wakeful.masking import SECRET_NAME, Passwords

PLAIN_VALUE = re.compile(r".{0,7}|[a-z]{0,12}")
"""Masking a value such as `1` or `production` would garble replies, so such a value is masked only
if its variable's name looks secret.
"""
PLAIN_PASSWORD = re.compile(r".{0,5}|[a-z]{0,12}")
"""For the same reason, a password such as `postgres` is masked only inside its URL."""
SHORTEST_SECRET = 4


def secrets_of(run: Execution, token: str, key_variable: str = "") -> dict[str, str]:
    """Return a run's secrets by name. `key_variable` names the variable with its model's key."""
    # Only the signature is secret. The rest of a token is the run's id and attempt.
    secrets, agent = {"WAKEFUL_TOKEN": token.rpartition(".")[2]}, run.agent
    passed = [*agent.pass_env, *(run.pass_env or ())]
    for name in (*agent.runner_class.own_variables(), *passed, key_variable):
        value = os.environ.get(name, "").strip()
        is_opaque = name in passed and not PLAIN_VALUE.fullmatch(value)
        looks_secret = is_opaque or name == key_variable or SECRET_NAME.search(name)
        if looks_secret and len(value) >= SHORTEST_SECRET:
            secrets[name] = value
    if agent.webhook_url:
        address = urlsplit(agent.webhook_url)
        parts = {
            "password": address.password,
            "query": address.query,
            "secret": agent.webhook_secret,
        }
        secrets |= {
            f"its webhook's {name}": part
            for name, part in parts.items()
            if part and not PLAIN_VALUE.fullmatch(part)
        }
    return secrets


def secrets_among(passwords: Passwords | None) -> dict[str, str]:
    """Return the passwords in a task's URLs as secrets, since an error may quote one by itself."""
    forms = [
        form
        for each in (passwords or {}).values()
        for word in each
        for form in (word, unquote(word))
    ]
    distinct = [form for form in dict.fromkeys(forms) if not PLAIN_PASSWORD.fullmatch(form)]
    return {f"password_{number}": form for number, form in enumerate(distinct, 1)}
