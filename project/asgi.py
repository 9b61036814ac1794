"""The web server's app: `uvicorn --factory project.asgi:create_app`."""

import os
from typing import cast

from django.core.asgi import get_asgi_application

from project.front_door import App, FrontDoor


def create_app() -> App:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    return FrontDoor(cast(App, get_asgi_application()))
