"""The values that Wakeful hands to a run, and masks in all that comes back from it."""

import os
import re
from urllib.parse import unquote, urlsplit

from wakeful.conversations.models import Execution
from wakeful.masking import SECRET_NAME, Passwords

PLAIN_VALUE = re.compile(r".{0,7}|[a-z]{0,12}")
"""A value such as `1` or `production` would garble replies, so it is masked only if its variable's
name looks secret.
"""
PLAIN_PASSWORD = re.compile(r".{0,5}|[a-z]{0,12}")
"""A password such as `postgres` is masked only inside its address, for the same reason."""
SHORTEST_SECRET = 4


def secrets_of(run: Execution, token: str, key_variable: str = "") -> dict[str, str]:
    """Give each secret by its name. `key_variable` holds the key of the run's model."""
    # A token begins with its run's id, which is no secret.
    secrets, agent = {"WAKEFUL_TOKEN": token.rpartition(".")[2]}, run.agent
    passed = [*agent.pass_env, *(run.pass_env or ())]
    for name in (*agent.runner_class.own_variables(), *passed, key_variable):
        value = os.environ.get(name, "").strip()
        is_opaque = name in passed and not PLAIN_VALUE.fullmatch(value)
        if value[SHORTEST_SECRET - 1 :] and (
            is_opaque or name == key_variable or SECRET_NAME.search(name)
        ):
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
    """Name the passwords of a run's task, since an error may quote one without its address."""
    forms = [
        form
        for each in (passwords or {}).values()
        for word in each
        for form in (word, unquote(word))
    ]
    distinct = [form for form in dict.fromkeys(forms) if not PLAIN_PASSWORD.fullmatch(form)]
    return {f"password_{number}": form for number, form in enumerate(distinct, 1)}
