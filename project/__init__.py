"""Wiring only: settings, URLs, the ASGI app and the `wakeful` command."""
