from collections.abc import Sequence
from typing import Any

from django import forms
from django_filters import rest_framework as filters

from wakeful.words import listed


class WordField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower().replace("canceled", "cancelled")


class WordFilter(filters.ChoiceFilter):  # type: ignore[misc]
    """One of a few words, in any letter case."""

    field_class = WordField

    def __init__(self, words: Sequence[str], **kwargs: Any) -> None:
        messages = {"invalid_choice": f"Send {listed(words, 'or')}."}
        super().__init__(choices=[(w, w) for w in words], error_messages=messages, **kwargs)
