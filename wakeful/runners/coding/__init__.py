"""Coding agents: programs that keep sessions, and take Wakeful as an MCP server."""
