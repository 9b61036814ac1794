"""Tools are declared once, and serve MCP, the command line and the model runner."""
