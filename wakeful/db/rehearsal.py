"""Dry runs, which show what an operation would do by running it and rolling it back."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction


@contextmanager
def dry_run() -> Iterator[None]:
    """Run a transaction and roll it back. Effects outside the database must use `on_commit`."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def stamp_of(plan: Iterable[str]) -> str:
    """Hash a plan, so that a confirmation applies only to the plan that was shown."""
    return hashlib.sha256("\n".join(plan).encode()).hexdigest()[:20]
