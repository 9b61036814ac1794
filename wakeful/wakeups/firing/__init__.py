"""From a due time to a message, and from the end of its runs back to the wake-up."""
