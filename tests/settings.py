"""The product's settings, in a throwaway home. Only WAKEFUL_DATABASE_URL is taken from outside."""

import atexit
import gc
import os
import shutil
import tempfile

from django.conf import global_settings

gc.set_threshold(50_000)  # As in the product's own processes.

for name in [name for name in os.environ if name.startswith("WAKEFUL_")]:
    if name != "WAKEFUL_DATABASE_URL":
        del os.environ[name]
os.environ |= {"WAKEFUL_HOME": tempfile.mkdtemp(prefix="wakeful-test-"), "WAKEFUL_TIMEZONE": "UTC"}
atexit.register(shutil.rmtree, os.environ["WAKEFUL_HOME"], ignore_errors=True)
os.environ["WAKEFUL_DESKTOP"] = "off"

from project.settings import *  # noqa: E402, F403
from project.settings import DATABASES, IS_SQLITE, MIDDLEWARE, WAKEFUL_HOME  # noqa: E402

if IS_SQLITE:
    # A file, so that threads and real processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": WAKEFUL_HOME / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    *global_settings.PASSWORD_HASHERS,
]
# It would cost each request an event loop. Tests of static files use a real server.
MIDDLEWARE.remove("whitenoise.middleware.WhiteNoiseMiddleware")
WAKEFUL_WORKERS = 1  # A test that claims runs is the only worker.
FOLLOW_DATABASE_CLOCK = False  # Tests set the time themselves.
