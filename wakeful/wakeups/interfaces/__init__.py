"""The interfaces that all kinds share: REST, tools, chat commands, forms and the admin."""
