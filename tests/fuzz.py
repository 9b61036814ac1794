"""Feeds a parser with atheris: `make fuzz`. All that it may raise is Invalid."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
with atheris.instrument_imports(include=["schedules", "wakeful", "croniter"]):
    import django

    django.setup()
    from schedules.preview import preview
    from wakeful.accounts.models import Principal
    from wakeful.conversations.auth.callers import Caller
    from wakeful.errors import Invalid

CASES = Path(__file__).parent / "cases"
SEEDS = {"request": "phrases.json", "cron": "cron.json"}


def fuzz(field, options):
    def read(data):
        asked = {field: data.decode(errors="replace"), "timezone": "America/New_York"}
        with suppress(Invalid):
            preview(Caller(Principal()), asked | {"now": "2027-03-13T10:00:00Z"}, False)

    with TemporaryDirectory() as corpus:
        for n, case in enumerate(json.loads((CASES / SEEDS[field]).read_text())):
            Path(corpus, str(n)).write_text(case[field])
        atheris.Setup(
            [sys.argv[0], corpus, "-seed=1", "-max_len=300", "-timeout=20", *options], read
        )
        atheris.Fuzz()


fuzz(sys.argv[1], sys.argv[2:])
