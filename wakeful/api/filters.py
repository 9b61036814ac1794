from collections.abc import Collection
from typing import Any

from django import forms
from django.utils.choices import CallableChoiceIterator
from django.utils.functional import lazy
from django_filters import rest_framework as filters

from wakeful.words import listed


class WordField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower().replace("canceled", "cancelled")


class WordFilter(filters.ChoiceFilter):  # type: ignore[misc]
    """One of a few words, in any letter case."""

    field_class = WordField

    def __init__(self, words: Collection[str], **kwargs: Any) -> None:
        # The words are read at each use, since an app that loads later may add to them.
        choices = CallableChoiceIterator(lambda: [(word, word) for word in words])
        message = lazy(lambda: f"Send {listed(words, 'or')}.", str)()
        super().__init__(choices=choices, error_messages={"invalid_choice": message}, **kwargs)
