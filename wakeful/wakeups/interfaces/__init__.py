"""The ways in that all kinds share: REST, tools, chat commands and the admin."""
