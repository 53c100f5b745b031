"""Skip-gram vectors (Mikolov et al., 2013) learnt from unlabelled texts, as Lei et al.'s were."""

import contextlib
import io
import json
import logging
import os
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

from educe_jax.errors import UserError
from educe_jax.features.words.vectors import ListedVectors, Table
from educe_jax.files import storage
from educe_jax.files.cache import cache_dir
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.runtime.text.tokens import Tokenizer

logger = logging.getLogger(__name__)

_WORD2VEC = {
    "sg": 1,
    "vector_size": 100,
    "window": 5,
    "min_count": 3,
    "max_final_vocab": 100_000,
    "workers": 1,  # More would race, and a resumed run must get the same vectors again.
}
# Fewer texts are read more often, for about this many words in all.
_WORDS_TO_READ = 25_000_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20


def learn_vectors(texts: Iterable[str], tokenizer: Tokenizer, seed: int) -> ListedVectors:
    """The same texts and seed give the same vectors, which are cached."""
    sentences = [list(map(sys.intern, tokenizer.words(text))) for text in texts]
    passes = round(_WORDS_TO_READ / max(sum(map(len, sentences)), 1))
    epochs = min(max(passes, _FEWEST_EPOCHS), _MOST_EPOCHS)
    options = _WORD2VEC | {"epochs": epochs, "seed": seed}
    if os.environ.get("EDUCE_NO_VECTOR_CACHE"):
        return ListedVectors.scaled(*_word2vec(sentences, options))
    key = digest(digest_of_texts(map(" ".join, sentences)), digest_of_texts([str(options)]))
    path = cache_dir("skipgram", is_private=True) / f"{key}.npz"
    if (learnt := _read(path)) is None:
        learnt = _word2vec(sentences, options)
        _write(path, *learnt)
    return ListedVectors.scaled(*learnt)


def _word2vec(sentences: list[list[str]], options: dict[str, int]) -> tuple[Table, list[str]]:
    model = Word2Vec(**options)
    model.build_vocab(sentences)
    if not len(model.wv):
        raise UserError(
            f"--vectors=skipgram needs more text: no word occurs {model.min_count} times."
        )
    logger.info("Learning word vectors from %s texts.", f"{len(sentences):,}")
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    # The vectors share one long direction, which would swamp the means that EDUCE reads.
    return model.wv.vectors - model.wv.vectors.mean(0), model.wv.index_to_key


def _read(path: Path) -> tuple[Table, list[str]] | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as cached:
            return cached["table"], json.loads(cached["words"].tobytes())
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None


def _write(path: Path, table: Table, words: list[str]) -> None:
    content = io.BytesIO()
    np.savez(content, table=table, words=np.frombuffer(json.dumps(words).encode(), np.uint8))
    # A full disk costs only the next run's time.
    with contextlib.suppress(OSError, UserError), storage.atomic_file(path, binary=True) as file:
        file.write(content.getvalue())
