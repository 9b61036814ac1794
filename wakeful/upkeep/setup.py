"""Making a new or older home ready for use. Every command starts here."""

from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from wakeful.accounts.models import Person
from wakeful.accounts.people import add_person
from wakeful.auth.callers import Caller
from wakeful.db.locks import exclusively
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
