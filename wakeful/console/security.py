"""What guards the pages besides Django's own middleware."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{styles}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class ContentSecurityPolicy(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Swagger UI styles its elements inline. It shows nothing that a user wrote.
        styles = " 'unsafe-inline'" if request.path == "/docs" else ""
        response["Content-Security-Policy"] = POLICY.format(styles=styles)
        return response


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The name by which failed sign-ins are throttled, so that "Ada" and "ada" count as one."""
    return str((credentials or request.POST).get("username", "")).strip().lower()[:100]
