"""Agents' tools. Each is declared once, for MCP, the command line and the model runner."""
