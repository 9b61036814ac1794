"""The errors by which an operation refuses a request. Every interface shows the same text."""

from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.masking import without_passwords


class Refusal(Exception):
    """A refused request. `detail` says what was wrong and what to do. Nothing has been stored."""

    status = 400
    code = "refused"
    headers: dict[str, str] = {}

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail

    def as_json(self) -> dict[str, object]:
        return {"error": self.code, "detail": self.detail}


class Invalid(Refusal):
    code = "invalid"

    def __init__(self, detail: str, *fields: str) -> None:
        super().__init__(detail)
        self.fields = {name: [detail] for name in fields}

    @classmethod
    def from_fields(cls, fields: dict[str, list[str]]) -> "Invalid":
        error = cls(" ".join(f"{name}: {' '.join(texts)}" for name, texts in fields.items()))
        error.fields = fields
        return error

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {"fields": self.fields}


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"
    headers = {"WWW-Authenticate": "Bearer"}

    NO_KEY = "Send a key in the header 'Authorization: Bearer KEY'."


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"
    LARGEST_BODY = 1024 * 1024

    @classmethod
    def check(cls, body: bytes | bytearray, largest: int = LARGEST_BODY) -> None:
        if len(body) > largest:
            raise cls(f"The request's body is over {largest // 2**20} MB.")


class OverLimit(Refusal):
    status = 429
    code = "over_limit"


class TooFast(Refusal):
    status = 429
    code = "rate_limited"


class Undelivered(Refusal):
    status = 502
    code = "undelivered"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"
    headers = {"Retry-After": "1"}


@contextmanager
def about(field: str) -> Iterator[None]:
    """Report an Invalid or a NotFound that is raised in the block as an error of this field."""
    try:
        yield
    except Invalid as error:
        error.fields = error.fields or {field: [error.detail]}
        raise
    except NotFound as error:
        raise Invalid(error.detail, field) from None


def quote(value: object, limit: int = 80) -> str:
    """Quote user input for a message or a log line: shortened, escaped, with passwords masked."""
    text = without_passwords(str(value)[: limit + 10_000])  # The margin keeps a password whole.
    return repr(text if len(text) <= limit else text[:limit] + "…")
