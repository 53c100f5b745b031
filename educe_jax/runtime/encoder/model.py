"""A sentence encoder's weights and settings, as a saved model keeps them."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
import tokenizers

Tensors = dict[str, np.ndarray]

GRAPH_FILE = "encoder.onnx"  # An export has its layers there.
TUNED = "tuned"  # Begins the names of a tuned layer's tensors. The frozen layer stays beside it.
_TENSOR_FILE, _SPEC_FILE, TOKENIZER_FILE = "encoder.safetensors", "encoder.json", "tokenizer.json"


@dataclasses.dataclass(frozen=True)
class Spec:
    layers: int
    heads: int
    epsilon: float
    pooling: str
    normalise: bool
    max_pieces: int
    lower_case: bool


class Usage(NamedTuple):
    """How its makers say to use an encoder. The defaults are for one of which they say nothing."""

    prompt: str = ""  # Stands before every text.
    pools_prompt: bool = True
    dimension: int | None = None  # Only so many of a vector's numbers are kept.
    max_pieces: int | None = None  # The tokenizer's own limit.


@dataclasses.dataclass(frozen=True, eq=False)
class SentenceModel:
    """Its tensors are float16, which halves a saved model, and are named as `bert` wants them."""

    spec: Spec
    tensors: Tensors
    definition: bytes  # Of the tokenizer.
    usage: Usage = Usage()
    tuned_layers: tuple[int, ...] = ()

    @classmethod
    def restore(cls, folder: Path) -> Self:
        described = json.loads((folder / _SPEC_FILE).read_bytes())
        usage = Usage(**described.pop("usage", {}))  # Format 2 has none, and applied none.
        tuned = tuple(described.pop("tuned_layers", ()))
        tensors = safetensors.numpy.load_file(folder / _TENSOR_FILE)
        definition = (folder / TOKENIZER_FILE).read_bytes()
        return cls(Spec(**described), tensors, definition, usage, tuned)

    def save(self, folder: Path) -> None:
        described = dataclasses.asdict(self.spec) | {"usage": self.usage._asdict()}
        described |= {"tuned_layers": self.tuned_layers} if self.tuned_layers else {}
        (folder / _SPEC_FILE).write_text(json.dumps(described))
        (folder / _TENSOR_FILE).write_bytes(safetensors.numpy.save(self.tensors))
        (folder / TOKENIZER_FILE).write_bytes(self.definition)

    def with_tuned(self, layers: tuple[int, ...], tensors: Tensors) -> Self:
        """Adds other weights for these top layers, named as the frozen ones are."""
        tuned = {
            f"{TUNED}/{name}": np.array(tensor, np.float16) for name, tensor in tensors.items()
        }
        return dataclasses.replace(self, tensors=self.tensors | tuned, tuned_layers=layers)

    @property
    def shared_layers(self) -> int:
        """Those under the tuned ones."""
        return self.spec.layers - len(self.tuned_layers)

    @property
    def max_pieces(self) -> int:
        return min(self.spec.max_pieces, self.usage.max_pieces or self.spec.max_pieces)

    @functools.cached_property
    def tokenizer(self) -> tokenizers.Tokenizer:
        tokenizer = tokenizers.Tokenizer.from_buffer(self.definition)
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_pieces)  # The file's own limit is often lower.
        return tokenizer

    @functools.cached_property
    def fingerprint(self) -> str:
        summary = hashlib.sha256(repr(self.spec).encode() + self.definition)
        if self.usage != Usage():
            summary.update(repr(self.usage).encode())
        for name in sorted(self.tensors):
            summary.update(self.tensors[name].data)
        return summary.hexdigest()[:16]
