"""The fields that an edit changes, as values and in sentences, and requests for approval."""

import json
from dataclasses import replace
from datetime import datetime
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder

from wakeful.accounts.addresses import public_url
from wakeful.conversations.posting import Post, Severity
from wakeful.errors import quote
from wakeful.events.inputs import match_in_words
from wakeful.markup import as_text
from wakeful.masking import MASK
from wakeful.timing import rfc3339
from wakeful.wakeups import notices
from wakeful.wakeups.models import Changed, Wakeup
from wakeful.wakeups.options import OPTIONS
from wakeful.wakeups.policy import policy_of
from wakeful.words import duration_in_words, in_words, listed

RULE_FIELDS = ("cron", "rrule", "every_seconds")
CALLED = {"description": "rule", "fire_at": "next time"}
LABELS = {option.name: option.label.lower() for option in OPTIONS} | {
    "timezone": "time zone",
    "every_seconds": "interval in seconds",
    "paused_until": "end of the pause",
}
TEXT_SHOWN = 200
STAMP_LENGTH = 12


def changes_between(old: Wakeup, new: Wakeup) -> Changed:
    before, after = _fields_of(old), _fields_of(new)
    changed = {n: {"from": before[n], "to": after[n]} for n in before if before[n] != after[n]}
    if old.text == new.text and old.passwords != new.passwords:
        changed["password"] = {"from": MASK, "to": MASK}
    was, now = old.timetable.in_zone(new.zone), new.timetable
    if old.recurring and (was.rule.spec, was.starts_at) != (now.rule.spec, now.starts_at):
        changed["description"] = {"from": old.timetable.describe(), "to": now.describe()}
    return changed


def changes_in_words(changed: Changed, wakeup: Wakeup, labelled: bool = False) -> list[str]:
    """Return a sentence for each changed field. `labelled` names fields as the pages do.

    If the rule's description has changed, its raw fields are left out. Only the pages show `data`:
    it may hold a token, and the other sentences are posted.
    """
    called = CALLED | (LABELS if labelled else {})
    return [
        "data: changed."
        if name == "data" and not labelled
        else f"{called.get(name, name)}: "
        f"from {_shown(name, values['from'], wakeup)} to {_shown(name, values['to'], wakeup)}."
        for name, values in changed.items()
        if name not in RULE_FIELDS or "description" not in changed
    ]


def approval_stamp(wakeup: Wakeup) -> str | None:
    """Return a hash of the request that awaits approval. Any change to the request alters it."""
    if not wakeup.approve_by:
        return None
    request = rfc3339(wakeup.approve_by), _fields_of(wakeup), wakeup.proposal
    # Round-trip through JSON, so that an unsaved wake-up has the same stamp as its stored row.
    plain = json.loads(json.dumps(request, cls=DjangoJSONEncoder), parse_int=float)
    return sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:STAMP_LENGTH]


def asking_for_approval(wakeup: Wakeup, news: str, text: str, who: str, now: datetime) -> Post:
    """Build the notice that asks for approval. It shows the whole text that is to be approved.

    `data` may hold a token, so a request that has any gets a link in place of buttons.
    """
    time = duration_in_words(settings.WAKEFUL_APPROVAL_SECONDS)
    yes, no = (f"{verb} {wakeup.id} {approval_stamp(wakeup)}" for verb in ("approve", "deny"))
    has_data = wakeup.data_json or (wakeup.proposal and "data" in wakeup.proposal["fields"])
    if has_data:
        news += (
            f" Its agent is also given data: read it at {public_url()}/wakeups/{wakeup.id} first."
        )
    hidden = sum(len(word) for each in (wakeup.passwords or {}).values() for word in each)
    if hidden:
        news += f" Its passwords, of {hidden} characters in all, are not shown."
    news += f" {who} has {time} to say `!{yes}` or `!deny {wakeup.id}`."
    news += f" In full, it says:\n\n{as_text(text)}" if text[notices.TEXT_SHOWN :] else ""
    post = notices.alert(wakeup, news, now, Severity.INFO)
    return replace(post, about=replace(post.about, buttons=() if has_data else (yes, no)))


def _fields_of(wakeup: Wakeup) -> dict[str, Any]:
    time = wakeup.postponed_to or wakeup.rule_at or wakeup.due_at
    return {
        policy_of(wakeup).text_field: wakeup.text,
        "mentions": wakeup.mentions,
        "thread": wakeup.thread_id,
        "fire_at": None if wakeup.recurring else rfc3339(time),
        **{name: getattr(wakeup, name) for name in (*RULE_FIELDS, "timezone")},
        **{option.name: option.get(wakeup) for option in OPTIONS},
    }


def _shown(name: str, value: Any, wakeup: Wakeup) -> str:
    if value is None and name == "history_limit":
        return "no limit"
    if value is None or value in ("", []):
        return "none"
    if name in ("fire_at", "until", "paused_until"):
        return in_words(datetime.fromisoformat(value), wakeup.zone)
    if isinstance(value, dict):
        return quote(match_in_words(value), TEXT_SHOWN)
    if isinstance(value, str):
        return quote(value, TEXT_SHOWN)
    return listed(value) if isinstance(value, list) else str(value).lower()
