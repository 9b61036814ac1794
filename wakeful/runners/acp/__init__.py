"""The runner of coding agents that speak the Agent Client Protocol (ACP)."""
