"""Call one agent and return what came of it. Nothing here knows the database."""
