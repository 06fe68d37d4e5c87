"""What an operator may change comes from the environment: see docs/operations.md."""

import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from evalsite import environment
from evalsite.data_directory import get_or_create_secret_key
from evalsite.environment import read_variable

HOME = read_variable("EVALSITE_HOME", Path, "a directory", platformdirs.user_data_path("evalsite"))
HOME = HOME.expanduser().absolute()
SECRET_KEY = read_variable(
    "EVALSITE_SECRET_KEY", environment.parse_secret_key, "at least 50 random characters", ""
) or get_or_create_secret_key(HOME)
DEBUG = False

# templates/, static/ and locale/ are inside this package in a wheel, and beside it in a checkout.
PACKAGE_DIRECTORY = Path(__file__).parent
ASSET_ROOT = (
    PACKAGE_DIRECTORY if (PACKAGE_DIRECTORY / "templates").is_dir() else PACKAGE_DIRECTORY.parent
)

# `evalsite.ops.proxy` puts every request at the public URL, if there is one.
PUBLIC_URL = read_variable(
    "EVALSITE_URL",
    environment.parse_public_url,
    "an address such as https://example.com/eval/",
    None,
)
PROXIES = read_variable(
    "EVALSITE_PROXIES",
    environment.parse_networks,
    "a list such as 10.0.0.7,172.16.0.0/12",
    environment.parse_networks("127.0.0.0/8,::1"),
)
ALLOWED_HOSTS = ["*"]  # a LAN host has many names; on loopback `serve` restricts it
if PUBLIC_URL and PUBLIC_URL.path:
    FORCE_SCRIPT_NAME = PUBLIC_URL.path
    SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = LANGUAGE_COOKIE_PATH = PUBLIC_URL.path
if PUBLIC_URL and PUBLIC_URL.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # HSTS for subdomains, and preloading it, are for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "evalsite.core",
    "evalsite.accounts",
    "evalsite.projects",
    "evalsite.jobs",
    "evalsite.pages",
    "evalsite.ops",
    "evalsite.api",
    "evalsite.demo",
    "annotation.logs",
    "annotation.endpoints",
    "annotation.replay",
    "annotation.studies",
    "annotation.judges",
    "annotation.quality",
    "annotation.queue",
    "metrics.reports",
    "metrics.trends",
    "metrics.cases",
    "metrics.intents",
    "metrics.scoring",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "django_tasks_db",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "evalsite.ops.log_format.log_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "evalsite.api.middleware.route_api_requests",
    "evalsite.pages.middleware.RejectNulMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "evalsite.core.submissions.RepeatedSubmissionMiddleware",
    "axes.middleware.AxesMiddleware",
]
# A dotted path, because `annotation` must not import `metrics`.
STOPPING_RULE = "metrics.results.decision.should_stop"
# Likewise, `annotation.studies` must not import `annotation.quality`.
BLOCKED_RATERS = "annotation.quality.admission.filter_blocked_raters"
ROOT_URLCONF = "evalsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "evalsite.projects.context_processors.get_access_context",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "evalsite.core.tags",
                "annotation.outputs.tags",
            ],
        },
    }
]
FORM_RENDERER = "evalsite.core.forms.Renderer"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

SQLITE: dict[str, Any] = {
    "ENGINE": "evalsite.ops.sqlite",
    "NAME": HOME / "evalsite.sqlite3",
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
}
DATABASES = {
    "default": read_variable(
        "DATABASE_URL", environment.parse_database_url, "a postgresql:// address", SQLITE
    )
}
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["default", "long"]}}
# The worker calls these every few seconds.
CLEANUP_FUNCTIONS = [
    "annotation.logs.uploads.delete_expired_uploads",
    "annotation.studies.cleanup.finish_interrupted_writes",
    "evalsite.projects.deletion.purge_hidden_rows",
    "evalsite.jobs.services.requeue_lost_jobs",
    "evalsite.jobs.services.fail_abandoned_jobs",
    "evalsite.ops.worker.delete_expired_rows",
    "metrics.cases.refreshing.refresh_case_indexes",
]
MAX_JOBS_PER_QUEUE = read_variable(
    "EVALSITE_JOBS", environment.parse_positive_integer, "1 or more", 8
)
WEB_PROCESSES = read_variable(
    "EVALSITE_WEB_PROCESSES", environment.parse_positive_integer, "1 or more", 2
)

CACHES = {
    # Derived data without user text, shared by the web processes. It is safe to delete.
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": HOME / "cache",
        "TIMEOUT": 30 * 24 * 3600,
        "OPTIONS": {"MAX_ENTRIES": 5000},  # up to one per study
    },
    # These hold user text, so they stay in each process's memory.
    "previews": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "TIMEOUT": 3600,
        "OPTIONS": {"MAX_ENTRIES": 30},
    },
}
MEDIA_ROOT = HOME / "files"
STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "evalsite.ops.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := os.environ.get("EVALSITE_S3_BUCKET"):
    STORAGES["default"] = {
        "BACKEND": "evalsite.ops.s3.BucketStorage",
        "OPTIONS": {
            "bucket_name": bucket,
            "endpoint_url": os.environ.get("EVALSITE_S3_URL") or None,
        },
    }
STATIC_URL = f"{PUBLIC_URL.path if PUBLIC_URL else ''}/static/"
STATICFILES_DIRS = [
    ASSET_ROOT / "static",
    # Swagger UI, for the API's page. As an installed app, ninja would slow every command's start.
    ("ninja", Path(find_spec("ninja").origin).parent / "static/ninja"),  # type: ignore[arg-type, union-attr]
]
WHITENOISE_USE_FINDERS = True  # makes collectstatic unnecessary

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
VALIDATION = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{VALIDATION}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{VALIDATION}.UserAttributeSimilarityValidator"},
    {"NAME": f"{VALIDATION}.CommonPasswordValidator"},
    {"NAME": f"{VALIDATION}.NumericPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600
LOGIN_URL = "accounts:login"
LOGIN_REDIRECT_URL = "pages:home"
LOGOUT_REDIRECT_URL = "accounts:login"

OIDC_ISSUER = read_variable(
    "EVALSITE_OIDC_ISSUER", environment.parse_issuer_url, "the provider's https:// issuer URL", ""
)
OIDC_CLIENT_ID = read_variable("EVALSITE_OIDC_CLIENT_ID", str, "text", "")
OIDC_CLIENT_SECRET = read_variable("EVALSITE_OIDC_CLIENT_SECRET", str, "text", "")
OIDC_DOMAINS: list[str] = read_variable(
    "EVALSITE_OIDC_DOMAINS", environment.parse_domains, "a list such as example.com,example.org", []
)
if len({bool(OIDC_ISSUER), bool(OIDC_CLIENT_ID), bool(OIDC_CLIENT_SECRET)}) > 1:
    raise ImproperlyConfigured(
        "Set all of EVALSITE_OIDC_ISSUER, EVALSITE_OIDC_CLIENT_ID and "
        "EVALSITE_OIDC_CLIENT_SECRET, or none."
    )

# By username and IP address together: either alone would let one client lock out other users.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [ASSET_ROOT / "locale"]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = read_variable(
    "EVALSITE_TIME_ZONE", environment.parse_time_zone, "a zone such as Asia/Shanghai", "UTC"
)

LOG_LEVEL = read_variable(
    "EVALSITE_LOG_LEVEL", environment.parse_log_level, "debug, info, warning or error", "INFO"
)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "class": "evalsite.ops.log_format.Formatter",
            "format": "%(asctime)s %(levelname)s [%(process)d] %(message)s",
            "datefmt": "%Y-%m-%dT%H:%M:%S%z",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "ERROR" if LOG_LEVEL == "ERROR" else "WARNING"},
    "loggers": {"evalsite": {"level": LOG_LEVEL}, "axes": {"level": "ERROR"}},
}
