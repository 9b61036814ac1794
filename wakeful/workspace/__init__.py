"""Operations on agents, conversations and runs that wake-ups must follow.

Each changes accounts or conversations, and calls on `wakeups` in the same transaction.
"""
