"""Matrix rooms as conversations. Only the bridge's own process needs matrix-nio."""
