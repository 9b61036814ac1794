"""Making a new or older home ready for use. Every command starts here."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from wakeful.accounts.models import Agent, ModelAlias, Person
from wakeful.accounts.people import add_person
from wakeful.auth.callers import Caller
from wakeful.db.locks import exclusively
from wakeful.errors import Refusal, quote
from wakeful.host import variables_in_file
from wakeful.members.membership import create_conversation


def open_workspace() -> None:
    """Migrate, and the first time make the owner and a conversation."""
    with exclusively("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        if not Person.objects.exists():
            with transaction.atomic():
                owner = add_person({"name": "owner", "operator": True})
                create_conversation(Caller(owner), {"name": "general"})


def unknown_settings(names: Collection[str]) -> list[str]:
    """Say which of these WAKEFUL_* names nothing reads, each with the nearest that is read."""
    passed_on = Agent.objects.active().values_list("pass_env", flat=True)
    keys = ModelAlias.objects.values_list("key_variable", flat=True)
    known = {*settings.WAKEFUL_VARIABLES, *keys, *chain.from_iterable(passed_on)}
    return [
        f"{quote(name)} is no setting. The nearest is {get_close_matches(name, known, 1, 0)[0]}."
        for name in sorted(set(names) - known)
        if name.startswith("WAKEFUL_")
    ]


def check_settings_file() -> None:
    """Stop the start, or a misspelt WAKEFUL_PERMISSION_MODE would leave all allowed in silence."""
    if unknown := unknown_settings(variables_in_file(settings.WAKEFUL_HOME)):
        raise Refusal(f"In {settings.WAKEFUL_HOME / '.env'}: {' '.join(unknown)}")
