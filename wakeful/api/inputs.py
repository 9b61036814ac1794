"""Input validation for operations, shared by REST, tools, pages, chat and commands."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.fields import empty

from wakeful import exact_json, language
from wakeful.errors import Invalid, quote
from wakeful.masking import without_passwords
from wakeful.timing import read_zone
from wakeful.words import listed

Data = object
"""Input that has not been validated yet."""
Values = dict[str, Any]


class Input(serializers.Serializer[None]):
    # This is a comment because a docstring would describe every subclass in the API's schema.
    # An optional field that is null or blank counts as left out. If the field has `allow_null` or
    # `allow_blank`, such a value clears the stored one instead.

    @classmethod
    def read(cls, data: Data) -> Values:
        data = {} if data is None else data
        if not isinstance(data, Mapping):
            raise Invalid("Send a JSON object.")
        known = cls._declared_fields
        if unknown := [name for name in data if name not in known][:10]:
            raise Invalid.from_fields({printable(n): [_unknown(n, known)] for n in unknown})
        values, faults = {}, {}
        for name, field, is_always_read in _bound_fields(cls):
            if not (is_always_read or name in data):
                continue
            value = data.get(name, empty)
            is_given = field.required or not _is_blank(value) or _clears(field, value)
            try:
                value = _as_seconds(value) if name.endswith("seconds") else value
                values[field.source] = field.run_validation(value if is_given else empty)
            except serializers.SkipField:
                pass
            except serializers.ValidationError as error:
                faults[name] = flat_errors(error.detail)
        if faults:
            raise Invalid.from_fields(faults)
        return values


@cache
def _bound_fields(fields: type[Input]) -> list[tuple[str, Any, bool]]:
    """Return each field's name, the field, and whether to validate it even when it is absent.

    This is cached because DRF copies every field for each input, which is slower than validating.
    """
    return [(n, f, f.required or f.default is not empty) for n, f in fields().fields.items()]


def exactly_one(values: Values, *names: str) -> str:
    """Return the one name that has a value, or refuse. A zero is ignored beside a real value."""
    given = [name for name in names if values.get(name)] or [n for n in names if n in values]
    if len(given) == 1:
        return given[0]
    problem = f"{listed(given)} were given" if given else "none was given"
    raise Invalid(f"Send exactly one of {listed(names, 'or')}: {problem}.", *(given or names))


def flat_errors(errors: object) -> list[str]:
    """Flatten DRF's nested errors into a list of distinct sentences."""
    if isinstance(errors, Mapping):
        errors = list(errors.values())
    if isinstance(errors, list):
        return list(dict.fromkeys(sentence for each in errors for sentence in flat_errors(each)))
    return [str(errors)]


class Text(serializers.CharField):
    default_error_messages = {"invalid": "Send a string."}

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return re.sub(r"\r\n?", "\n", super().to_internal_value(data))


class Reason(Text):
    """A note that is stored and posted, but never passed to an agent."""

    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, max_length=500, help_text=help_text)

    def to_internal_value(self, data: Any) -> str:
        return without_passwords(super().to_internal_value(data))


class Name(Text):
    """The name of a person or an agent, in any letter case, with or without its @."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=100, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return tidy_name(super().to_internal_value(data))


class Identifier(Text):
    """An id or name that the caller has chosen: one line of text, or a whole number."""

    def to_internal_value(self, data: Any) -> str:
        is_a_number = isinstance(data, int) and not isinstance(data, bool)
        text = self.tidy(super().to_internal_value(str(data) if is_a_number else data))
        if not text.isprintable():
            raise serializers.ValidationError(f"{quote(text)} has a character that can't be shown.")
        return text

    def tidy(self, text: str) -> str:
        return text


class Label(Identifier):
    def tidy(self, text: str) -> str:
        return tidy_label(text)


class Several(serializers.ListField):
    """A list, with duplicates removed. It may also be sent as a comma-separated string."""

    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, str):
            data = _as_list(data[:10_000].strip())
        if isinstance(data, list):
            if len(data) > 1000:
                self.fail("max_length", max_length=self.max_length)
            data = [item for item in data if not _is_blank(item)]
        return list(dict.fromkeys(super().to_internal_value(data)))


class Choice(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        word = re.sub(r"[-\s]+", "_", str(data).strip().lower())
        if word not in self.choices and (word or not self.allow_blank):
            raise serializers.ValidationError(
                f"{quote(data)} is not one of {listed(self.choices, 'or')}."
            )
        return word


class Amount(serializers.FloatField):
    """An amount in US dollars."""

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        text = re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", str(data).strip().removeprefix("$"))
        if "," in text:
            raise serializers.ValidationError(
                f"The comma in {quote(data)} is unclear. Write it like 1000.50."
            )
        amount = super().to_internal_value(text)
        if not abs(amount) <= 1e6:
            raise serializers.ValidationError("Send a number of US dollars, up to a million.")
        return amount


class Budget(Amount):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, allow_null=True, **kwargs)

    def to_internal_value(self, data: Any) -> float:
        amount = super().to_internal_value(data)
        if amount <= 0:
            raise serializers.ValidationError("A budget is above zero. Send null for no budget.")
        return amount


class Moment(Text):
    """A time as text, which is parsed later, once its zone is known.

    A number is passed on as text, so that the parser explains what is wrong. Zero means not given.
    """

    def to_internal_value(self, data: Any) -> str:
        if data == 0:
            raise serializers.SkipField
        return super().to_internal_value(str(data) if isinstance(data, int | float) else data)


class Zone(Text):
    def to_internal_value(self, data: Any) -> str:
        try:
            return str(read_zone(super().to_internal_value(data)[:100]))
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None


class Address(Text):
    """An HTTP URL. Django's URL field would refuse the one-word host names of private networks."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=2000, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        with suppress(ValueError):
            url = urlsplit(text)
            is_one_word = text.isprintable() and " " not in text
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_one_word:
                return text
        raise serializers.ValidationError("Send an address that starts with http:// or https://.")


class JsonText(str):
    """JSON that is already validated and serialised, so that `ExactJson` won't encode it twice."""


@extend_schema_field({})
class ExactJson(serializers.JSONField):
    """Any JSON, stored as text, since PostgreSQL's jsonb reorders keys and refuses some strings."""

    LARGEST = 16 * 1024

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, JsonText):
            return data
        try:
            text = to_json_text(data)
            size = len(text.encode())
        except ValueError:
            detail = "JSON has no NaN, no infinity and no half of a surrogate pair."
            raise serializers.ValidationError(detail) from None
        if size > self.LARGEST:
            raise serializers.ValidationError(f"It has {size:,} bytes. The limit is 16 kB.")
        return JsonText(text)


def to_json_text(value: Any) -> str:
    return exact_json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def from_json_text(text: str | None) -> Any:
    return None if text is None else exact_json.loads(text)


def tidy_name(text: str) -> str:
    return text.strip().removeprefix("@").lower()


def tidy_label(text: str) -> str:
    """Normalise a label's Unicode and white space, keeping its letter case."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _as_seconds(value: object) -> object:
    """Convert a duration in words, such as "30m", to seconds. Other values pass unchanged."""
    if not isinstance(value, str) or not any(map(str.isalpha, value)):
        return value
    if (seconds := language.seconds_in(value)) is None:
        detail = f"{quote(value)} is not an exact duration. Write it like 90, 30m or 2 weeks."
        raise serializers.ValidationError(detail)
    return seconds


def _as_list(text: str) -> Any:
    if text.startswith("["):  # Language models often send a JSON list inside a string.
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return re.split(r",(?![^(]*\))|\s+(?=@)", text)


def _clears(field: Any, blank: object) -> bool:
    if isinstance(field, ExactJson):
        return True
    return bool(field.allow_null if blank is None else getattr(field, "allow_blank", False))


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def printable(name: object) -> str:
    return quote(name)[1:-1]


def _unknown(name: object, known: Mapping[str, object]) -> str:
    # With the default cutoff, a mistaken delay_seconds would get the suggestion nag_seconds.
    if close := get_close_matches(str(name)[:80].strip().lower(), known, n=1, cutoff=0.8):
        return f"There is no such field. Did you mean {close[0]}?"
    return f"There is no such field. The fields are: {', '.join(known) or 'none'}."
