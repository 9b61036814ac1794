"""Events, and the sources that send them. `wakeups` decides what they wake."""

HOOKS = "/hooks/"
"""The prefix of each source's URL path. The rest of the path is a secret."""
LARGEST_DELIVERY = 25 * 1024 * 1024
"""The largest body, in bytes, that GitHub and GitLab send."""
