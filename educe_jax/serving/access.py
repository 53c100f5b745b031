"""Who may ask: not a page of another site, and not a client without the token."""

import hmac
from collections.abc import Collection
from urllib.parse import urlsplit

import fastapi

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def require_own_site(request: fastapi.Request, hosts: Collection[str], hint: str = "") -> None:
    """Another site may send requests to this machine, or point a name of its own at it."""
    headers = request.headers
    host = headers.get("host", "")
    if _name(host) not in hosts:
        raise fastapi.HTTPException(403, f"This server does not answer to {host[:80]!a}.{hint}")
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", f"//{host}").partition("//")[2] != host or (
        is_foreign and request.url.path != "/"  # A link may lead to the page.
    ):
        raise fastapi.HTTPException(403, "A page of another site may not use this server.")


def require_token(request: fastapi.Request, token: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
        detail = "This server needs its token, in the header Authorization: Bearer TOKEN."
        raise fastapi.HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _name(host: str) -> str | None:
    """Without its port or brackets."""
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
