"""Serves a saved model over HTTP: POST /predict, GET /health, and a page to try it at /.

    python -m experiments.serve --model_dir=runs/tickets/model --port=8000

SIGTERM lets the requests under way finish.
"""

import dataclasses
import logging

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError
from educe_jax.serving import app, http
from educe_jax.workflows import deployment
from experiments import program

logger = logging.getLogger("experiments.serve")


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
    with http.bound(options.host, options.port) as listener:
        predictor = deployment.load(options.model_dir, options.target_accuracy)
        logger.info("Compiling the model.")
        http.serve(app.create(predictor, limits), listener)


if __name__ == "__main__":
    program.run(main, ServeOptions, app.Limits)
