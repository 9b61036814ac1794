"""Django's settings. Every WAKEFUL_* setting is described in docs/settings.md."""

from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from platformdirs import user_data_path

from project import environment as env
from project.logs import without_private_paths

django_stubs_ext.monkeypatch()  # Lets Django's generic classes take type arguments at run time.

DAY = 86_400

# --- Wakeful

WAKEFUL_VARIABLES = env.VARIABLES
WAKEFUL_HOME = env.open_home()
env.avoid_system_proxies()
WAKEFUL_URL = env.address("URL")
WAKEFUL_TIMEZONE = env.zone()
WAKEFUL_HOLIDAYS = env.text("HOLIDAYS", "")
WAKEFUL_WORKTREES = env.path("WORKTREES", user_data_path("wakeful-worktrees"))
WAKEFUL_DESKTOP = env.choice("DESKTOP", "on", "off") == "on"
WAKEFUL_PING_URL = env.address("PING_URL", is_a_base=False)
WAKEFUL_PING_SECONDS = env.number("PING_SECONDS", 60, least=1)
WAKEFUL_RATE_LIMIT = env.number("RATE_LIMIT", 1200)
WAKEFUL_RETENTION_DAYS = env.number("RETENTION_DAYS", 90)
WAKEFUL_EVENT_DAYS = env.number("EVENT_DAYS", 30)
WAKEFUL_CELERY_BROKER_URL = env.broker("CELERY_BROKER_URL")

WAKEFUL_TEXT_MAX_LENGTH = env.optional_number("TEXT_MAX_LENGTH", least=1)
WAKEFUL_LATE_SECONDS = env.number("LATE_SECONDS", 2)
WAKEFUL_DELIVERY_ATTEMPTS = env.number("DELIVERY_ATTEMPTS", 5, least=1)
WAKEFUL_DELIVERY_RETRY_SECONDS = env.number("DELIVERY_RETRY_SECONDS", 60, least=1)

WAKEFUL_REMINDER_MIN_SECONDS = env.number("REMINDER_MIN_SECONDS", 60)
WAKEFUL_REMINDER_MAX_SECONDS = env.number("REMINDER_MAX_SECONDS", 30 * DAY)
WAKEFUL_REMINDER_MAX_PENDING = env.number("REMINDER_MAX_PENDING", 25)
WAKEFUL_REMINDER_MAX_PER_DAY = env.number("REMINDER_MAX_PER_DAY", 100)

WAKEFUL_TIMER_TAG = env.text("TIMER_TAG", "AGT timer")
WAKEFUL_TIMER_MIN_SECONDS = env.number("TIMER_MIN_SECONDS", 10)
WAKEFUL_TIMER_MAX_SECONDS = env.number("TIMER_MAX_SECONDS", 366 * DAY)
WAKEFUL_TIMER_MIN_GAP_SECONDS = env.number("TIMER_MIN_GAP_SECONDS", 600)
WAKEFUL_TIMER_MAX_ACTIVE = env.number("TIMER_MAX_ACTIVE", 20)
WAKEFUL_TIMER_MAX_MENTIONS = env.number("TIMER_MAX_MENTIONS", 10)

WAKEFUL_SCHEDULE_MIN_GAP_SECONDS = env.number("SCHEDULE_MIN_GAP_SECONDS", 60)
WAKEFUL_SCHEDULE_MAX_ACTIVE = env.number("SCHEDULE_MAX_ACTIVE", 100)
WAKEFUL_SCHEDULE_CATCH_UP_SECONDS = env.optional_number("SCHEDULE_CATCH_UP_SECONDS")
WAKEFUL_SCHEDULE_GRACE_SECONDS = env.number("SCHEDULE_GRACE_SECONDS", DAY)
WAKEFUL_HOOK_FIRED = env.target("HOOK_FIRED")
WAKEFUL_HOOK_RESPONSE = env.target("HOOK_RESPONSE")

WAKEFUL_NAG_MIN_SECONDS = env.number("NAG_MIN_SECONDS", 60)
WAKEFUL_MAX_NAGS = env.number("MAX_NAGS", 10, least=1)
WAKEFUL_MAX_QUEUED_RUNS = env.number("MAX_QUEUED_RUNS", 10, least=1)
WAKEFUL_PAUSE_AFTER_FAILURES = env.number("PAUSE_AFTER_FAILURES", 10, least=1)

WAKEFUL_PERMISSION_MODE = env.choice("PERMISSION_MODE", "auto_allow", "manual", "model_review")
WAKEFUL_APPROVAL_SECONDS = env.number("APPROVAL_SECONDS", DAY, least=1)
WAKEFUL_DEFAULT_MODEL = env.text("DEFAULT_MODEL", "default")
WAKEFUL_REVIEWER_MODEL = env.text("REVIEWER_MODEL", WAKEFUL_DEFAULT_MODEL)

WAKEFUL_DISCUSSION_SECONDS = env.number("DISCUSSION_SECONDS", 1800)
WAKEFUL_DISCUSSION_MAX_REPLIES = env.number("DISCUSSION_MAX_REPLIES", 8)
WAKEFUL_HISTORY_LIMIT = env.number("HISTORY_LIMIT", 50)

WAKEFUL_MATRIX_ALLOWED = env.words("MATRIX_ALLOWED")
WAKEFUL_MATRIX_AGENTS = env.words("MATRIX_AGENTS")

DATABASES = {"default": env.database(WAKEFUL_HOME, env.text("DATABASE_URL"))}
# SQLite has one writer at a time, so a second worker would mostly wait for the first.
IS_SQLITE = "sqlite" in DATABASES["default"]["ENGINE"]
WAKEFUL_WORKERS = env.number("WORKERS", 1 if IS_SQLITE else 2, least=1)
WAKEFUL_WORKER_CAPACITY = env.number("WORKER_CAPACITY", 512, least=1)
WAKEFUL_LEASE_SECONDS = env.number("LEASE_SECONDS", 15, least=1)
WAKEFUL_UNREACHABLE_SECONDS = env.number("UNREACHABLE_SECONDS", DAY)
WAKEFUL_DRAIN_SECONDS = env.number("DRAIN_SECONDS", 5)

# --- Django

DEBUG = env.flag("DEBUG")
SECRET_KEY = env.secret_key(WAKEFUL_HOME)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
FOLLOW_DATABASE_CLOCK = True
USE_I18N = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("ALLOWED_HOSTS")]
if WAKEFUL_URL:
    ALLOWED_HOSTS.append(urlsplit(WAKEFUL_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [WAKEFUL_URL]
if WAKEFUL_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(WAKEFUL_URL).netloc
    # These paths are also requested over plain HTTP, from behind the proxy.
    SECURE_REDIRECT_EXEMPT = ["^api/", "^health$", "^metrics$"]
    SECURE_HSTS_SECONDS = 180 * DAY
    # HSTS for subdomains and HSTS preloading are for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",  # urls.py runs the autodiscovery.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.forms",
    "django.contrib.staticfiles",
    "project",  # This must precede django_q, whose qcluster command it replaces.
    "reminders",
    "timers",
    "schedules",
    "wakeful.console",
    "wakeful.cluster",
    "wakeful.upkeep",
    "wakeful.bridges",
    "wakeful.matrix",
    "wakeful.members",
    "wakeful.runs",
    "wakeful.wakeups",
    "wakeful.events",
    "wakeful.notifications",
    "wakeful.conversations",
    "wakeful.accounts",
    "axes",
    "django_htmx",
    "django_q",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
if WAKEFUL_CELERY_BROKER_URL:
    INSTALLED_APPS.append("django_celery_beat")

MIDDLEWARE = [
    "wakeful.api.views.RefuseUnknownHost",
    "django.middleware.security.SecurityMiddleware",
    "wakeful.console.security.ContentSecurityPolicy",
    "wakeful.api.views.RefuseNul",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "wakeful.accounts.audit.middleware",
    "wakeful.console.times.in_their_zone",
    "wakeful.console.security.only_once",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "project.urls"

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parent.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "wakeful.console.pages.rights_of_the_reader",
            ],
            "libraries": {
                "console": "wakeful.console.tags",
                "timer_forms": "timers.views",
                "schedule_forms": "schedules.views",
            },
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # This makes collectstatic unnecessary.

AUTH_USER_MODEL = "accounts.Principal"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "timers"
LOGOUT_REDIRECT_URL = "sign-in"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "project.logs.Text"}, "json": {"()": "project.logs.Json"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": env.choice("LOG_FORMAT", "text", "json"),
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "wakeful": {"level": env.choice("LOG_LEVEL", "info", "debug", "warning", "error").upper()},
        "django": {"handlers": [], "level": "WARNING"},
        # A 4xx response concerns the caller, not the operator, so it is not logged.
        "django.request": {"level": "ERROR", "filters": [without_private_paths]},
        "apprise": {"level": "CRITICAL"},  # Its messages can quote a URL, which is a secret.
        # nio's messages quote chat events. The bridge logs what matters by itself.
        "nio": {"level": "CRITICAL"},
        "django-q": {"handlers": [], "level": "WARNING", "propagate": True},
    },
}

# --- Libraries

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
# Lock out by name and address together. By name alone, anyone could lock a person out. By address
# alone, one person could lock out a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "wakeful.console.security.name_tried"
AXES_USERNAME_FORM_FIELD = "username"
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

Q_CLUSTER = {
    "name": "wakeful",
    "label": "Background tasks",
    "broker_class": "wakeful.cluster.poller.PollingBroker",
    "orm": "default",
    "workers": WAKEFUL_WORKERS,
    "recycle": 0,  # A recycled worker would cut its executions short.
    "timeout": 120,
    "retry": 180,
    "max_attempts": 3,
    "poll": 2,  # This interval is for ordinary tasks only. Wake-ups don't wait for it.
    "catch_up": False,
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["wakeful.auth.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["wakeful.auth.authentication.HasRight"],
    "DEFAULT_PARSER_CLASSES": ["wakeful.api.bodies.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["wakeful.api.bodies.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "wakeful.api.bodies.FirstChoice",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "wakeful.api.lists.LinkPagination",
    "DEFAULT_SCHEMA_CLASS": "wakeful.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "wakeful.api.views.exception_handler",
    "COERCE_DECIMAL_TO_STRING": False,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Wakeful",
    "DESCRIPTION": "The alarm clock for AI agents.",
    "VERSION": version("wakeful"),
    "SCHEMA_PATH_PREFIX": "/api",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "POSTPROCESSING_HOOKS": [],  # Keeps each list of choices beside its field.
}
