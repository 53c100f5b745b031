"""Who may ask: not a page of another site, and not a client without the token."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

import fastapi

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def require_own_site(
    request: fastapi.Request, hosts: Collection[str], public: Collection[str] = (), hint: str = ""
) -> None:
    """Another site may send requests to this machine, or point a name of its own at it.

    `public` are the names under which a proxy shows the server. By default nginx hides them in
    `Host`, so a page's `Origin` may have one although `Host` has not.
    """
    headers = request.headers
    host = headers.get("host", "")
    # No site can point an address at us, and probes and proxies send one, or no Host at all.
    if host and name_of(host) not in (*hosts, *public) and not _is_address(name_of(host)):
        raise fastapi.HTTPException(403, f"This server does not answer to {host[:80]!a}.{hint}")
    origin = headers.get("origin", f"//{host}")
    site = origin.partition("//")[2]
    if site != host and name_of(site) not in public:
        detail = f"A page of {origin[:80]!a} may not use this server.{hint}"
        raise fastapi.HTTPException(403, detail)
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if is_foreign and request.scope["path"] != "/":  # A link may lead to the page.
        raise fastapi.HTTPException(403, "A page of another site may not use this server.")


def has_token(request: fastapi.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())


def name_of(host: str) -> str:
    """In lower case, and without its port or brackets. Empty if it is malformed."""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
