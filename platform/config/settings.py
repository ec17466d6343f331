"""Settings of the demo site. docs/demo-site.md lists the environment variables."""

import os

import dj_database_url

from config.celery import app as celery_app  # noqa: F401  (sets up the app that tasks are sent through)
from config.datadir import data_dir, stored_secret

SECRET_KEY = stored_secret("secret-key", 48)
DEBUG = os.environ.get("PLATFORM_DEBUG") == "1"
ALLOWED_HOSTS = os.environ.get("PLATFORM_HOSTS", "localhost,127.0.0.1,[::1]").split(",")

# manage.py fills in both URLs. Tools that only read the settings need neither.
DATABASE_URL = os.environ.get("DATABASE_URL") or "postgresql:///platform"
DATABASES = {"default": dj_database_url.parse(DATABASE_URL, conn_max_age=600, conn_health_checks=True)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL")
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULE_FILENAME = str(data_dir() / "celery-schedule")
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

TAGGER = {
    "ADVISOR": os.environ.get("PLATFORM_ADVISOR"),
    "ENCODER": os.environ.get("PLATFORM_ENCODER") or None,
}

INSTALLED_APPS = [
    "questions",
    "tagger",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "config.middleware.UnmigratedDatabase",
]

CSRF_FAILURE_VIEW = "questions.drafts.csrf_failure"
LOGIN_URL = "questions:sign-in"
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

_language = os.environ.get("PLATFORM_LANGUAGE") or "en"
LANGUAGE_CODE = "zh-hans" if _language == "zh" else _language  # Django knows Chinese only by its script
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # served from the apps' own folders, with no collectstatic step

# Django's default sends errors nowhere when DEBUG is off.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
