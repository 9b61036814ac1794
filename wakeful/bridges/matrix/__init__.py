"""The Matrix bridge. Only the bridge's own process needs matrix-nio."""
