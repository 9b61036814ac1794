"""The Slack bridge, which uses Socket Mode and the Web API."""
