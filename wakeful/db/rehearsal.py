"""Finding out what an operation would do, by doing it and rolling it back."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction


@contextmanager
def dry_run() -> Iterator[None]:
    """Roll back afterwards. What an operation does outside the database must wait for a commit."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def stamp_of(plan: Iterable[str]) -> str:
    """A confirmation carries this, so that it is of the plan that was shown and no other."""
    return hashlib.sha256("\n".join(plan).encode()).hexdigest()[:20]
