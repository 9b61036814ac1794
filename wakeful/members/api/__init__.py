"""The REST routes for accounts, conversations and a product's users."""
