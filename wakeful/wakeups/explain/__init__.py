"""A wake-up in sentences: its times, its warnings, its cost, and why it did or didn't fire."""
