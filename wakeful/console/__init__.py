"""The pages. Every action on them calls the operation that the API calls."""
