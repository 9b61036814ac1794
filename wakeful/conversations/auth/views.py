from rest_framework import mixins

from wakeful.api.outputs import Row
from wakeful.api.views import ViewSet
from wakeful.conversations.auth.authentication import caller_of
from wakeful.conversations.auth.callers import Caller


class CallerViewSet(mixins.ListModelMixin, ViewSet[Row]):
    """Lists what its caller may see."""

    lookup_field = "id"

    @property
    def caller(self) -> Caller:
        return caller_of(self.request)
