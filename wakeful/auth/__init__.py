"""Authentication and permissions: who is calling, and what their key or token may do."""
