"""Where things are said, and the executions in which agents answer."""
