"""Runners for coding agents: programs that keep sessions and use Wakeful as an MCP server."""
