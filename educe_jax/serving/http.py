"""What the two servers share: listening, and reading a request's body."""

import asyncio
import json
import logging
import signal
import socket
from typing import Any

import fastapi
import uvicorn
from starlette.requests import ClientDisconnect

from educe_jax.errors import UserError

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 5  # For the model's work, once a signal has come.
_LAST_SECONDS = 30  # For a client that neither sends nor reads, or a review that is being saved.


def bound(host: str, port: int) -> socket.socket:
    """Before the slow start, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns off Nagle's delay of 40 ms only if the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UserError(f"Cannot listen on --host={host} --port={port}: {error}.") from error
    return listener


def serve(app: fastapi.FastAPI, listener: socket.socket) -> None:
    """Until a signal comes, which gives the requests under way a few seconds to finish."""
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_LAST_SECONDS)
    listener.listen(config.backlog)
    logger.info("Serving on http://%s:%d", *listener.getsockname()[:2])
    # uvicorn stops in good order, and then raises the signal again for this handler.
    signal.signal(signal.SIGTERM, lambda *_: None)
    _Server(config).run([listener])


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would cancel what is unfinished, which a client sees as a bare 500."""
        app: Any = self.config.app
        if give_up := getattr(app.state, "give_up", None):
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, give_up)
        await super().shutdown(sockets)


async def json_body(request: fastapi.Request, most: int, limit: str = "", hint: str = "") -> Any:
    """Refuses a large one by its header, or else as soon as too much of it has come."""
    refusal = fastapi.HTTPException(413, f"The body has over {most:,} bytes{limit}.")
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise refusal
        # Python's own parser takes half a surrogate pair, which JavaScript sends for a cut emoji.
        return json.loads(body)
    except ClientDisconnect:
        raise fastapi.HTTPException(400, "The body did not arrive whole.") from None
    except (ValueError, RecursionError) as error:
        raise fastapi.HTTPException(400, f"The body is not JSON: {error}. {hint}") from None
