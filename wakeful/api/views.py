"""What every view does, whatever it serves."""

from typing import Any

from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from wakeful.api.inputs import printable
from wakeful.api.outputs import Row
from wakeful.api.pagination import PageInput
from wakeful.errors import Invalid
from wakeful.words import listed

MOST_NAMED = 10


# No query parameter is dropped in silence: an unknown one is refused. This is no docstring, since
# the schema would show it for each route that has none.
class View(APIView):
    paged_actions: tuple[str, ...] = ("list",)
    filtered_actions: tuple[str, ...] = ("list",)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not request.query_params:
            return
        known = self.known_parameters()
        if unknown := [name for name in request.query_params if name not in known]:
            hint = f"There is no such parameter. This route takes {listed(known or ['none'])}."
            raise Invalid.from_fields({printable(name): [hint] for name in unknown[:MOST_NAMED]})

    def known_parameters(self) -> list[str]:
        action, filters = getattr(self, "action", None), getattr(self, "filterset_class", None)
        known = list(filters.base_filters) if filters and action in self.filtered_actions else []
        return known + (list(PageInput._declared_fields) if action in self.paged_actions else [])


class ViewSet(View, viewsets.GenericViewSet[Row]):
    def shown(self, row: Row, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status)
