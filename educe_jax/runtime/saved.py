"""The saved model: one folder, no pickles, that opens offline. docs/formats.md describes it."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from educe_jax.config import kinds
from educe_jax.config.settings import Settings
from educe_jax.errors import UserError, require_readable
from educe_jax.files import storage
from educe_jax.files.digests import digest_of_file
from educe_jax.runtime import deferred
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.encoder.model import GRAPH_FILE
from educe_jax.runtime.novelty import Novelty
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.review import Review

FORMAT_VERSION = Predictor.format_version
MANIFEST = "model.json"
_PARAMETERS = "parameters.safetensors"
_CHECKSUM = "checksum"
_NETWORK = "networks.predictor:NetworkPredictor"
_PROTOTYPES = "runtime.prototypes.predictor:PrototypePredictor"
_PER_LABEL = ("offset", "scale", "thresholds")


def save(predictor: Predictor, path: storage.Location) -> None:
    """Writes the model. It replaces an earlier model there, but nothing else."""
    with storage.atomic_folder(path, MANIFEST) as folder:
        tensors = dict(_flattened(predictor.params))
        (folder / _PARAMETERS).write_bytes(safetensors.numpy.save(tensors))
        for part in (predictor.reader, predictor.review, predictor.novelty):
            if part is not None:
                part.save(folder)
        manifest = {
            "format_version": predictor.format_version,
            "task": predictor.task_name,
            "labels": predictor.labels,
            "label_values": predictor.label_values,
            "concept_names": predictor.concept_names,
            "concept_notes": predictor.concept_notes,
            **{name: getattr(predictor, name).tolist() for name in _PER_LABEL},
            **predictor.manifest_fields(),
            "settings": dataclasses.asdict(predictor.settings),
            "sha256": {file.name: digest_of_file(file) for file in sorted(folder.iterdir())},
        }
        storage.write_json(folder / MANIFEST, manifest | {_CHECKSUM: _checksum(manifest)})


def load(path: storage.Location, accuracy: float | None = None) -> Predictor:
    """A saved model, with its own target accuracy unless another is given."""
    predictor = _load(path)
    return predictor if accuracy is None else predictor.with_target(accuracy)


def _load(path: storage.Location) -> Predictor:
    if not (storage.absolute(path) / MANIFEST).is_file():
        raise UserError(
            f"{path} is not a saved model: it has no {MANIFEST}. A run leaves one in WORKDIR/model."
        )
    with storage.local_copy(path) as folder:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            require_readable(manifest["format_version"], FORMAT_VERSION, f"The model {path}")
            return _restore(folder, manifest)
        except UserError:
            raise
        except OSError as error:
            raise UserError(f"The model {path} is damaged: {error}.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"The model {path} is damaged: {error!r}.") from error


def is_exported(path: storage.Location) -> bool:
    return (storage.absolute(path) / GRAPH_FILE).is_file()


def identity(path: storage.Location) -> str:
    """A hash that changes with anything in a saved model, since the manifest hashes the rest."""
    return _checksum(json.loads((storage.absolute(path) / MANIFEST).read_bytes()))[:16]


def _restore(folder: Path, manifest: dict[str, Any]) -> Predictor:
    is_checked = _CHECKSUM in manifest or manifest["format_version"] > 2
    if is_checked and manifest.pop(_CHECKSUM) != _checksum(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    for name, digest in manifest["sha256"].items():
        if digest_of_file(folder / Path(name).name) != digest:
            raise ValueError(f"{name} does not match its checksum")
    if unknown := set(manifest["settings"]) - {
        field.name for field in dataclasses.fields(Settings)
    }:
        raise UserError(
            f"The model has settings of a newer release, {sorted(unknown)}. Upgrade educe_jax."
        )
    settings = Settings(**manifest["settings"])
    params = _nested(safetensors.numpy.load_file(folder / _PARAMETERS))
    labels, names = tuple(manifest["labels"]), tuple(manifest["concept_names"])
    offset, scale, thresholds = (np.reshape(manifest[name], len(labels)) for name in _PER_LABEL)
    has_concepts = kinds.kind_of(settings).grounds is kinds.Grounds.CONCEPTS
    if has_concepts and params["head"]["output"].shape != (len(names), len(labels)):
        raise ValueError("its labels or concept names do not match its weights")
    predictor, restore_reader = map(deferred.load, _parts(settings, manifest))
    return predictor(
        settings=settings,
        task_name=manifest["task"],
        labels=labels,
        reader=restore_reader(folder, settings),
        offset=offset,
        scale=scale,
        thresholds=thresholds,
        concept_names=names,
        label_values=tuple(manifest["label_values"]),
        # Format 1 has none of these three.
        concept_notes=tuple(manifest.get("concept_notes", ())),
        review=Review.restore(folder),
        novelty=Novelty.restore(folder),
        **predictor.restored_fields(manifest, params),
    )


def _parts(settings: Settings, manifest: dict[str, Any]) -> tuple[str, str]:
    """The names of the predictor's class, and of the function that restores its reader."""
    if settings.reads_photos:
        return _NETWORK, "features.photos.reader:PhotoReader.restore"
    if not kinds.kind_of(settings).is_local:
        return _NETWORK, "features.words.reader:WordReader.restore"
    if manifest["format_version"] == 2:
        return "legacy.predictor:SentencePredictor", "legacy.reader:SentenceReader.restore"
    if "exported" in manifest:
        return _PROTOTYPES, "runtime.encoder.exported:restore_reader"
    return _PROTOTYPES, "prototypes.excerpts:restore_reader"


def _flattened(params: Params, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """As Flax's `flatten_dict`, which an exported model cannot import."""
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, np.ascontiguousarray(value)


def _nested(tensors: dict[str, np.ndarray]) -> Params:
    params: Params = {}
    for path, tensor in tensors.items():
        *parents, name = path.split("/")
        functools.reduce(lambda part, key: part.setdefault(key, {}), parents, params)[name] = tensor
    return params


def _checksum(manifest: dict[str, Any]) -> str:
    """Of the values, so that a tool may change the file's spacing or line ends."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
