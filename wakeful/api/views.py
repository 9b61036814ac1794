"""Base views, middleware, and handlers that return errors as {"error": code, "detail": text}."""

import logging
from typing import Any

from django.core.exceptions import DisallowedHost
from django.db import OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from rest_framework import exceptions, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from wakeful.api.inputs import flat_errors, printable
from wakeful.api.lists import PageInput
from wakeful.api.outputs import Row
from wakeful.db.faults import is_outage
from wakeful.errors import Invalid, NotFound, Refusal, Unauthenticated, Unavailable
from wakeful.words import listed

logger = logging.getLogger(__name__)

MOST_NAMED = 10


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    if not (refusal := _as_refusal(error)):
        return None
    return Response(refusal.as_json(), refusal.status, headers=refusal.headers)


def _as_refusal(error: Exception) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case _ if isinstance(error, OperationalError) or is_outage(error):
            logger.error("A request failed on a database error: %s", str(error).partition("\n")[0])
            return Unavailable("The database can't be used just now. Send the request again.")
        case Http404():
            return NotFound("There is nothing here.")
        case exceptions.NotAuthenticated():
            return Unauthenticated(Unauthenticated.NO_KEY)
        case exceptions.ValidationError(detail=dict(fields)):
            return Invalid.from_fields({str(n): flat_errors(each) for n, each in fields.items()})
        case exceptions.APIException():
            refusal = Refusal(" ".join(flat_errors(error.detail)))
            refusal.status, refusal.code = error.status_code, error.default_code
            return refusal
    return None


def refuse(refusal: Refusal) -> JsonResponse:
    return JsonResponse(refusal.as_json(), status=refusal.status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return refuse(NotFound("There is no such route. Paths have no trailing slash; see /docs."))
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        detail = "Something failed in the server. Its log has the cause."
        return JsonResponse({"error": "server_error", "detail": detail}, status=500)
    return defaults.server_error(request)


class RefuseNul(MiddlewareMixin):
    """Refuses a URL that contains NUL, on which any PostgreSQL query would fail."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refuse(Invalid("The address holds a NUL character."))
        return None


class RefuseUnknownHost(MiddlewareMixin):
    """Explains a disallowed host. Django would send a blank page, and log the wrong setting."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        try:
            request.get_host()
        except DisallowedHost:
            return refuse(Invalid("This host name is not in WAKEFUL_URL or WAKEFUL_ALLOWED_HOSTS."))
        return None


# The base view refuses unknown query parameters. This is a comment because OpenAPI would show a
# docstring on every route that has none of its own.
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
