"""What the pages share: signing in, and their look."""
