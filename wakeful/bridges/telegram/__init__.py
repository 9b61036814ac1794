"""The Telegram bridge, which long-polls the Bot API."""
