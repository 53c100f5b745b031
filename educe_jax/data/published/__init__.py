"""The published data sets, from a user's copy or a checksummed download."""

import dataclasses
import functools
import logging

from educe_jax.data.examples import Corpus
from educe_jax.data.published import agnews, beer, dbpedia, files, sst
from educe_jax.data.published.source import Source
from educe_jax.errors import UserError

NAMES = ("agnews", "dbpedia", "sst", "beer")
_SPLIT_BY_US = ("agnews", "dbpedia")  # Version 0.1 split these otherwise.


def load(
    name: str, data_dir: str | None, aspect: str = "all", as_first_released: bool = False
) -> Corpus:
    """A published set with its splits. `aspect` applies to Beer only."""
    source = source_of(name, aspect)
    paths = files.locate(source, data_dir)
    # Importing tensorflow-datasets takes a second, which users of their own files are spared.
    from educe_jax.data.published import builder

    corpus = builder.load(source, paths, as_first_released and name in _SPLIT_BY_US)
    sizes = tuple(len(split or ()) for split in (corpus.train, corpus.validation, corpus.test))
    if source.paper_sizes and sizes != source.paper_sizes:
        logging.getLogger(__name__).warning(
            "These %s files are a subset: %s training / validation / test rows, "
            "where the paper has %s.",
            source.title,
            *(" / ".join(f"{size:,}" for size in row) for row in (sizes, source.paper_sizes)),
        )
    if source.unlabelled:
        unlabelled = functools.partial(source.unlabelled, paths[0].parent)
        return dataclasses.replace(corpus, unlabelled=unlabelled)
    return corpus


def source_of(name: str, aspect: str) -> Source:
    if name not in NAMES:
        raise UserError(f"The data set must be one of {', '.join(NAMES)}, but is {name!r}.")
    if name == "beer":
        return beer.source(aspect)
    return {"agnews": agnews, "dbpedia": dbpedia, "sst": sst}[name].SOURCE
