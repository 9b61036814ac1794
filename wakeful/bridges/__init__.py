"""Rooms in chat services as conversations. Each service's folder is a client and a translator."""
