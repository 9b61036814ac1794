"""The web server's app, for any ASGI server: `uvicorn project.asgi:application`."""

import os
from typing import cast

from django.core.asgi import get_asgi_application

from project.front_door import App, FrontDoor

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
django = cast(App, get_asgi_application())

from project.mcp_door import McpDoor  # noqa: E402  # It needs Django to be set up.

application = FrontDoor(McpDoor(django))
