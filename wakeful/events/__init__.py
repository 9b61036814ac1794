"""Events, and the sources that send them. `wakeups` decides what they wake."""

HOOKS = "/hooks/"
"""The start of each source's address. The rest of it is a secret."""
LARGEST_DELIVERY = 25 * 1024 * 1024
"""The most that GitHub and GitLab send."""
