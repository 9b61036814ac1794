"""This installation's public URL, and sign-in links."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from wakeful.accounts.models import Principal


def public_url() -> str:
    """Return WAKEFUL_URL if it is set, or else the URL where `wakeful serve` last listened."""
    try:
        url = settings.WAKEFUL_URL or (settings.WAKEFUL_HOME / "url").read_text()
    except FileNotFoundError:
        url = ""
    return url or "http://127.0.0.1:8000"


def remember_url(url: str) -> str:
    """Save the server's URL for the other processes of this home, and return `public_url()`."""
    (settings.WAKEFUL_HOME / "url").write_text(url)
    return public_url()


def sign_in_link(person: Principal) -> str:
    """Return a single-use link at which the person chooses a password."""
    uid = urlsafe_base64_encode(str(person.pk).encode())
    token = default_token_generator.make_token(person)
    return public_url() + reverse("welcome", args=[uid, token])
