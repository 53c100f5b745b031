"""Files of pretrained models, from a local folder or by Hugging Face name, as `name[@revision]`."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants, errors

from educe_jax.errors import UserError
from educe_jax.files import cache
from educe_jax.files.paths import expanded

_WEIGHTS = "model.safetensors"
# The download of a whole repository brings the first. Whatever fetches a sentence encoder's
# modules.json also fetches its other settings. A copy without either may lack the pooling.
_SIGNS_OF_A_WHOLE_COPY = ((".gitattributes",), ("modules.json", "tokenizer.json", _WEIGHTS))


def fetch(model: str, filename: str) -> Path:
    """The path of one of a model's files, downloaded once into the hub's cache."""
    if path := _locate(model, filename):
        return path
    if expanded(model).is_dir():
        raise UserError(f"The model folder {model} has no {filename}.")
    raise _not_fetched(model, filename, "not found")


def find(model: str, filename: str) -> Path | None:
    """Like `fetch`, but None if the model has no such file.

    A failed connection is an error, unless the cache holds the whole model.
    """
    try:
        return _locate(model, filename)
    except UserError:
        if any(all(_is_cached(model, name) for name in signs) for signs in _SIGNS_OF_A_WHOLE_COPY):
            return None
        raise


def weight_files(model: str, endings: tuple[str, ...] = ("",)) -> list[Path]:
    """A model's safetensors file or, of its shards, those with a tensor whose name ends so."""
    if whole := find(model, _WEIGHTS):
        return [whole]
    if not (index := find(model, f"{_WEIGHTS}.index.json")):
        return [fetch(model, _WEIGHTS)]
    try:
        shard_of = json.loads(index.read_bytes())["weight_map"]
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{index} is damaged: {error!r}.") from error
    shards = {shard for tensor, shard in shard_of.items() if tensor.endswith(endings)}
    return [fetch(model, shard) for shard in sorted(shards)]


def revision(model: str) -> str | None:
    """The commit that the model's files come from. None for a local path, or before any fetch."""
    if expanded(model).exists():
        return None
    asked = model.partition("@")[2]
    if re.fullmatch("[0-9a-f]{40}", asked):
        return asked
    inner = Path(_folder_name(model), "refs", asked or "main")
    known = (folder / inner for folder in _caches() if os.path.isfile(folder / inner))
    return next((reference.read_text().strip() for reference in known), None)


def _caches() -> Iterator[Path]:
    """The hub's own cache and then, if that cannot be written to, the one that downloads go to."""
    yield (usual := Path(constants.HF_HUB_CACHE))
    if not cache.is_writable(usual):
        yield cache.cache_dir("hub")


def _locate(model: str, filename: str) -> Path | None:
    if expanded(model).is_dir():
        return path if (path := expanded(model) / filename).is_file() else None
    name, _, asked = model.partition("@")
    try:
        # All files come from the commit of the first, even if its branch has moved on since.
        commit = revision(model) or asked or None
        for folder in _caches():
            known = huggingface_hub.try_to_load_from_cache(name, filename, folder, commit)
            if known is not None:  # A path, or the client's note that there is no such file.
                return Path(known) if isinstance(known, str) else None
        # Where the home folder is unusable, the client's search for a token file may fail too.
        has_token = "HF_TOKEN" in os.environ or os.path.exists(constants.HF_TOKEN_PATH)
        token = None if has_token or folder == Path(constants.HF_HUB_CACHE) else False
        options: dict[str, Any] = {"revision": commit, "cache_dir": folder, "token": token}
        return Path(huggingface_hub.hf_hub_download(name, filename, **options))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The client raises its own, its HTTP library's and the system's.
        # A mirror answers with a bare 404, which the client reports as a failed connection.
        answer = error.__cause__
        if type(answer) is errors.HfHubHTTPError and answer.response.status_code == 404:
            _note_absence(model, filename, folder)
            return None
        raise _not_fetched(model, filename, type(error).__name__) from error


def _note_absence(model: str, filename: str, folder: Path) -> None:
    """As the client does, so that a later run knows it without the network."""
    if commit := revision(model):
        note = folder / _folder_name(model) / ".no_exist" / commit / filename
        with contextlib.suppress(OSError):  # It only spares a request.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def _is_cached(model: str, filename: str) -> bool:
    inner = Path(_folder_name(model), "snapshots", revision(model) or "", filename)
    return any(os.path.isfile(folder / inner) for folder in _caches())


def _folder_name(model: str) -> str:
    return "models--" + model.partition("@")[0].replace("/", "--")


def _not_fetched(model: str, filename: str, cause: str) -> UserError:
    return UserError(
        f"{model} is not a file or folder here, and its {filename} could not be fetched from the "
        f"Hugging Face hub ({cause}). Check the name and the network, or give a folder that holds "
        "the model's files."
    )
