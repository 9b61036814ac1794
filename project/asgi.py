"""The web server's app, for any ASGI server: `uvicorn project.asgi:application`."""

import gc
import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from project.front_door import FrontDoor, InThreads, RequestLimit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

settings.DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
django = InThreads(get_wsgi_application())

# These imports need Django to be set up. Loading the URLs now speeds up the first request.
from project import urls  # noqa: E402, F401
from project.side_doors import ClaimDoor, McpDoor  # noqa: E402
from wakeful.db.connections import FOR_ALL, tune_lasting_connections  # noqa: E402

tune_lasting_connections(FOR_ALL)
claim_door = ClaimDoor(RequestLimit(McpDoor(django)))
application = FrontDoor(claim_door)
# A full garbage collection would otherwise scan all the loaded code, and stall a request.
gc.freeze()
# A batch request makes about this many objects, and reference counting frees them all.
gc.set_threshold(50_000)
