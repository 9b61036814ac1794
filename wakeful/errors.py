"""The ways in which an operation says no. Every way in shows the same sentence."""

from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.masking import without_passwords


class Refusal(Exception):
    """Says what was wrong and what to do instead. Nothing has been stored."""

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
    """Blame this input field for whatever is found invalid, or is not found, inside the block."""
    try:
        yield
    except Invalid as error:
        error.fields = error.fields or {field: [error.detail]}
        raise
    except NotFound as error:
        raise Invalid(error.detail, field) from None


def quote(value: object, limit: int = 80) -> str:
    """Someone's input, short and escaped enough to stand in a sentence or a log line."""
    text = without_passwords(str(value)[: limit + 10_000])  # A password must not be cut in two.
    return repr(text if len(text) <= limit else text[:limit] + "…")
