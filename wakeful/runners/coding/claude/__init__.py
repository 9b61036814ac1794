"""The runner of Claude Code, and its settings."""
