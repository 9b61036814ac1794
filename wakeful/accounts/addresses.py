"""Where people and agents find this installation."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from wakeful.accounts.models import Principal


def public_url() -> str:
    """WAKEFUL_URL, else where `wakeful serve` last listened."""
    try:
        url = settings.WAKEFUL_URL or (settings.WAKEFUL_HOME / "url").read_text()
    except FileNotFoundError:
        url = ""
    return url or "http://127.0.0.1:8000"


def remember_url(url: str) -> str:
    """Tell the processes that share this home where the server listens; return `public_url()`."""
    (settings.WAKEFUL_HOME / "url").write_text(url)
    return public_url()


def sign_in_link(person: Principal) -> str:
    """Lets one person choose a password, once."""
    uid = urlsafe_base64_encode(str(person.pk).encode())
    token = default_token_generator.make_token(person)
    return public_url() + reverse("welcome", args=[uid, token])
