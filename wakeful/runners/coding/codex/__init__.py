"""The runner of Codex, and its settings."""
