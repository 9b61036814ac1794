"""The manners that every route shares: input, errors, pages of results."""
