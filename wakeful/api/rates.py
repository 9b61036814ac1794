"""Requests a minute for each key, counted in each web process. DRF's would not cover /mcp."""

import hashlib
import math
import time

from django.conf import settings
from django.core.cache import cache

from wakeful.errors import TooFast

MINUTE = 60


def count_request(bearer: str) -> None:
    """A key's minute begins with its first request."""
    if not (limit := settings.WAKEFUL_RATE_LIMIT):
        return
    name, now = hashlib.sha256(bearer.encode()).hexdigest(), time.time()
    began = cache.get_or_set(name, now, MINUTE) or now
    cache.add(counter := f"{name}:{began}", 0, 2 * MINUTE)
    if cache.incr(counter) > limit:
        wait = max(1, math.ceil(began + MINUTE - now))
        refusal = TooFast(f"This key may make {limit} requests a minute. Wait {wait} seconds.")
        refusal.headers = {"Retry-After": str(wait)}
        raise refusal
