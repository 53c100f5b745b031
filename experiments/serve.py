"""Serves a saved model over HTTP: POST /predict, GET /health and /metrics, and a page at /.

    educe serve --model_dir=runs/tickets/model --port=8000

If EDUCE_TOKEN is set, clients must send it as a bearer token.
"""

import dataclasses
import ipaddress
import logging
import os

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError
from educe_jax.runtime import saved
from educe_jax.serving import access, app, http
from experiments import program

logger = logging.getLogger("experiments.serve")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServeOptions(Options):
    model_dir: str = option("", "A saved model, such as WORKDIR/model.")
    port: int = option(8000, "0 takes any free one.", low=0, high=65_535)
    host: str = option(
        "127.0.0.1", "The address to listen on. Beyond this machine, set EDUCE_TOKEN."
    )
    allowed_hosts: str = option(
        "", "Further names to answer to, such as a proxy's. Comma-separated."
    )
    show_examples: bool = option(False, "Let the page offer clauses of the training texts to try.")
    target_accuracy: float | None = option(
        None, "Mark doubtful texts for review. Default: as the model was saved.", low=0, high=1
    )


def main(options: ServeOptions, limits: app.Limits) -> None:
    if not options.model_dir:
        raise UserError("Give --model_dir=WORKDIR/model.")
    program.tune_for_prediction(saved.is_exported(options.model_dir))
    with http.bound(options.host, options.port) as listener:
        predictor = saved.load(options.model_dir, options.target_accuracy)
        logger.info("Compiling the model.")
        public = list(map(_name, program.items(options.allowed_hosts)))
        # On an outside address, the server's names are unknown unless they were given.
        is_checked = public or ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        hosts = [*access.LOOPBACK, options.host.lower()] if is_checked else []
        identity, token = saved.identity(options.model_dir), os.getenv("EDUCE_TOKEN", "").strip()
        made = app.create(predictor, limits, identity, hosts, token, public, options.show_examples)
        http.serve(made, listener)


def _name(given: str) -> str:
    """It may be a whole URL, as a browser shows it."""
    address = given.split("://")[-1]
    if name := access.name_of(address) or access.name_of(f"[{address}]"):
        return name
    raise UserError(f"--allowed_hosts takes names such as example.com, but has {given!r}.")


if __name__ == "__main__":
    program.run(main, ServeOptions, app.Limits)
