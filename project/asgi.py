"""The web server's app, for any ASGI server: `uvicorn project.asgi:application`."""

import gc
import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from project.front_door import FrontDoor, InThreads, RequestLimit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

settings.DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
django = InThreads(get_wsgi_application())

# These need Django to be set up. The routes are loaded now, and not by the first request.
from project import urls  # noqa: E402, F401
from project.side_doors import ClaimDoor, McpDoor  # noqa: E402
from wakeful.db.connections import FOR_ALL, tune_lasting_connections  # noqa: E402

tune_lasting_connections(FOR_ALL)
claim_door = ClaimDoor(RequestLimit(McpDoor(django)))
application = FrontDoor(claim_door)
gc.freeze()  # A full collection would otherwise walk all this code, and stall a request.
gc.set_threshold(50_000)  # A batch makes that many objects, and frees them all by itself.
