"""The fields that every kind is created or edited with, besides its options."""

from django.conf import settings

from wakeful.api.inputs import Input, Moment, Text

LONGEST_TEXT = 20_000
ROOM_FOR_THE_TIME = 500


def text_field(help_text: str, *, required: bool, longest: int = LONGEST_TEXT) -> Text:
    longest = settings.WAKEFUL_TEXT_MAX_LENGTH or longest
    return Text(required=required, max_length=longest, help_text=help_text)


def request_field(help_text: str) -> Text:
    longest = (settings.WAKEFUL_TEXT_MAX_LENGTH or LONGEST_TEXT) + ROOM_FOR_THE_TIME
    return Text(required=False, max_length=longest, help_text=help_text)


def start_field() -> Moment:
    return Moment(required=False, help_text="If it repeats: nothing is due before this.")


class CreationInput(Input):
    idempotency_key = Text(required=False, help_text="Repeating a call with it sets nothing twice.")


class EditInput(Input):
    request = request_field("What is to change, in plain English, such as `at 10am`.")
