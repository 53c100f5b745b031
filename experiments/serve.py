"""Serves a saved model over HTTP: POST /predict, GET /health, and a page to try it at /.

    python -m experiments.serve --model_dir=runs/tickets/model --port=8000

SIGTERM lets the requests under way finish.
"""

import dataclasses
import logging
import signal
import socket

import uvicorn

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError
from educe_jax.serving import app
from educe_jax.workflows import deployment
from experiments import program

logger = logging.getLogger("experiments.serve")

_GRACE_SECONDS = 30


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServeOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    port: int = option(8000, "0 takes any free one.", low=0, high=65_535)
    host: str = option("127.0.0.1", "The address to listen on. The server asks for no password.")
    target_accuracy: float | None = option(
        None, "Mark doubtful texts for review. Default: as the model was saved.", low=0, high=1
    )


def main(options: ServeOptions, limits: app.Limits) -> None:
    if not options.model_dir:
        raise UserError("Give --model_dir=WORKDIR/model.")
    program.tune_for_prediction()
    with _bound(options.host, options.port) as listener:
        predictor = deployment.load(options.model_dir, options.target_accuracy)
        logger.info("Compiling the model.")
        config = uvicorn.Config(
            app.create(predictor, limits),
            log_level="warning",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        listener.listen(config.backlog)
        logger.info("Serving on http://%s:%d", *listener.getsockname()[:2])
        # uvicorn stops in good order, and then raises the signal again for this handler.
        signal.signal(signal.SIGTERM, lambda *_: None)
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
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


if __name__ == "__main__":
    program.run(main, ServeOptions, app.Limits)
