"""The product's settings, in a throwaway home. Only WAKEFUL_DATABASE_URL is taken from outside."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("WAKEFUL_")]:
    if name != "WAKEFUL_DATABASE_URL":
        del os.environ[name]
os.environ |= {"WAKEFUL_HOME": tempfile.mkdtemp(prefix="wakeful-test-"), "WAKEFUL_TIMEZONE": "UTC"}
atexit.register(shutil.rmtree, os.environ["WAKEFUL_HOME"], ignore_errors=True)

from project.settings import *  # noqa: E402, F403
from project.settings import DATABASES, WAKEFUL_HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads and real processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": WAKEFUL_HOME / "test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SERVESTATIC_AUTOREFRESH = True  # Or each test client would scan the static files anew.
