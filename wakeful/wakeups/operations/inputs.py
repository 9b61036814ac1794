"""The fields that every kind is created or edited with, besides its options."""

from django.conf import settings

from wakeful.api.inputs import Input, Moment, Text


class CreationInput(Input):
    idempotency_key = Text(required=False, help_text="Repeating a call with it sets nothing twice.")


class EditInput(Input):
    request = Text(
        required=False,
        max_length=settings.WAKEFUL_TEXT_MAX_LENGTH,
        help_text="What is to change, in plain words, such as `at 10am`.",
    )


def start_field() -> Moment:
    return Moment(required=False, help_text="If it repeats: nothing is due before this.")


def text_field(help_text: str, *, required: bool) -> Text:
    return Text(required=required, max_length=settings.WAKEFUL_TEXT_MAX_LENGTH, help_text=help_text)
