"""Chat services for a bridge to talk to. Each is driven by the same few methods."""
