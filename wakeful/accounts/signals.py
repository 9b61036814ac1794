from django.dispatch import Signal

# Wake-ups stand above people and their tokens, so they hear of these by signals.

zone_changed = Signal()
"""Sent inside the transaction, with the `zone`'s name and a `person` or a user's `conversation`."""

user_acted = Signal()
"""A product user's token has been used. Sent with their `conversation_id`."""
