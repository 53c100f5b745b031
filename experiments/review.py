"""Opens a page on which to go through a run's topics, edit and approve them, and save a new run.

    educe review --run=runs/a

The run is left as it is. Its data is read again; give the data flags only if that has moved.
"""

import dataclasses
import logging

from educe_jax.config.options import Options, option
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.serving import http, review
from educe_jax.workflows.reviewing import Review
from experiments import program

logger = logging.getLogger("experiments.review")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReviewOptions(Options):
    run: str = option("", "The workdir of a finished run of --model=prototypes.")
    port: int = option(8001, "On this machine only. 0 takes any free one.", low=0, high=65_535)


def main(options: ReviewOptions, given: DataOptions) -> None:
    if not options.run:
        raise UserError("Give --run=WORKDIR.")
    program.tune_process()
    with http.bound("127.0.0.1", options.port) as listener:
        opened = Review(options.run, given)
        logger.info("Reading the run's texts.")
        opened.warm_up()
        for path in opened.unsaved.others():
            logger.warning("The page offers the unsaved edits in %s.", path)
        try:
            http.serve(review.create(opened), listener)
        finally:
            if kept := opened.unsaved.path:
                logger.warning("Your unsaved edits are in %s, for the next start.", kept)


if __name__ == "__main__":
    program.run(main, ReviewOptions, DataOptions)
