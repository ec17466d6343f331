"""The demo site, plus hosts of other shapes. Workers that tests start read these too."""

import json
import os
import tempfile
from pathlib import Path

os.environ.setdefault("PLATFORM_DATA_DIR", str(Path(tempfile.gettempdir(), f"tagger-tests-{os.getuid()}")))
# Tests run side by side, where threads that spin only take each other's time.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS
from tagger.ml.encoders.hub import hub_environment
from tagger.testing import SETTINGS

os.environ.update(hub_environment())

INSTALLED_APPS = [
    "modeltranslation",
    "oauth2_provider",
    "taggit",
    "tests.hosts.forum",
    "tests.hosts.desk",
    *INSTALLED_APPS,
]
LANGUAGE_CODE = "en"
MODELTRANSLATION_LANGUAGES = ["en", "de"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# conftest.py fills these in once the services are up, and passes them on to workers.
DATABASES = json.loads(os.environ.get("TEST_DATABASES", "null")) or {
    name: {"ENGINE": "django.db.backends.postgresql", "NAME": name} for name in ("default", "desk")
}
DATABASE_ROUTERS = ["tests.hosts.desk.routers.DeskRouter"]
TAGGER = json.loads(os.environ.get("TEST_TAGGER", "null")) or SETTINGS

ROOT_URLCONF = "tests.hosts.forum.api"
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.SessionAuthentication",
        "rest_framework_simplejwt.authentication.JWTAuthentication",
    ]
}
