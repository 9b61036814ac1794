"""The web pages. Every action on them calls the same operation as the API does."""
