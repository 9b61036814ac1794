"""What a transition is, and what it returns."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec

from wakeful.conversations.posting import Post
from wakeful.wakeups.models import (
    ACTIVE,
    Change,
    Ending,
    Firing,
    Progress,
    Status,
    Wakeup,
)

P = ParamSpec("P")
AWAITING, PENDING, PAUSED = ACTIVE
FIRING, FIRED, CANCELLED, FAILED = Status.FIRING, Status.FIRED, Status.CANCELLED, Status.FAILED
NEW = ""


class Step(NamedTuple):
    wakeup: Wakeup
    """With its progress as it was before the step."""
    progress: Progress
    firings: Sequence[Firing] = ()
    posts: Sequence[Post] = ()
    changes: Sequence[Change] = ()

    @property
    def result(self) -> Wakeup:
        """A copy of the wake-up, as it is after the step."""
        moved = copy(self.wakeup)
        moved.adopt(self.progress)
        return moved

    @property
    def stops_runs(self) -> bool:
        """After a cancel, a pause or a `done`, no queued run may start."""
        new = self.progress
        is_stopped = new.status in (CANCELLED, PAUSED) or new.ending == Ending.DONE
        return is_stopped and new.status != self.wakeup.status

    @property
    def is_idle(self) -> bool:
        does_more = self.firings or self.posts or self.changes
        return self.progress == self.wakeup.progress and not does_more

    def then(
        self,
        transition: "Callable[Concatenate[Wakeup, P], Step]",
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> "Step":
        """This step and the next, as one."""
        _, progress, firings, posts, changes = transition(self.result, *args, **kwargs)
        both = [*self.firings, *firings], [*self.posts, *posts], [*self.changes, *changes]
        return Step(self.wakeup, progress, *both)

    def saying(self, *posts: Post) -> "Step":
        return self._replace(posts=[*self.posts, *posts])


Transition = Callable[Concatenate[Wakeup, P], Step]
STARTS_FROM: dict[Callable[..., Step], tuple[str, ...]] = {}


class IllegalTransition(Exception):
    """A bug. Operations refuse with a reason before they get this far."""


def starts_from(*statuses: str) -> Callable[[Transition[P]], Transition[P]]:
    def declare(transition: Transition[P]) -> Transition[P]:
        @wraps(transition)
        def checked(wakeup: Wakeup, /, *args: P.args, **kwargs: P.kwargs) -> Step:
            if wakeup.status not in statuses:
                raise IllegalTransition(f"{transition.__name__} from {wakeup.status}: {wakeup}")
            return transition(wakeup, *args, **kwargs)

        STARTS_FROM[checked] = statuses
        return checked

    return declare
