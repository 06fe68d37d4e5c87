"""The product's settings, on a temporary data directory. DATABASE_URL selects PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSITE_HOME"] = tempfile.mkdtemp(prefix="evalsite-tests-")
atexit.register(shutil.rmtree, os.environ["EVALSITE_HOME"], ignore_errors=True)
# Playwright runs an event loop in the test's thread, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

from evalsite.settings import *  # noqa: F403
from evalsite.settings import DATABASES, HOME

# As on a new site, tables come from the models. test_schema.py compares them with the migrations.
DATABASES["default"]["TEST"] = {"MIGRATE": False}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads lock it as they do in production.
    DATABASES["default"]["TEST"]["NAME"] = HOME / "test.sqlite3"
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
