"""Reads a pretrained sentence encoder from its files, in Hugging Face's layout."""

import json
import re
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from educe_jax.errors import UserError
from educe_jax.files import hub, paths
from educe_jax.files.digests import digest
from educe_jax.runtime.encoder.model import TOKENIZER_FILE, SentenceModel, Spec, Tensors, Usage

POOLINGS = ("mean", "cls", "max")
# E5's makers ask for this before every text, in their model cards but in none of their files.
_E5, _E5_PROMPT = re.compile(r"\be5[-_](small|base|large)", re.IGNORECASE), "query: "
_E5_TABLES = ("3e7527fc05a9cd7c", "777d6f3806302b77")  # Digests of e5-small-v2's and e5-base-v2's.


class _Family(NamedTuple):
    """Where a family keeps a layer's tensors, and the row of its first position."""

    layer: str
    query_key_value: tuple[str, ...]
    others: tuple[str, ...]  # In the order of _PARTS.
    first_position: int = 0


_PARTS = ("merge", "first_norm", "expand", "contract", "second_norm")
_FEED_FORWARD = ("intermediate.dense", "output.dense", "output.LayerNorm")
_BERT = _Family(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    ("attention.output.dense", "attention.output.LayerNorm", *_FEED_FORWARD),
)
_FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT._replace(first_position=2),
    "xlm-roberta": _BERT._replace(first_position=2),
    "mpnet": _Family(
        "encoder.layer",
        ("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        ("attention.attn.o", "attention.LayerNorm", *_FEED_FORWARD),
        first_position=2,
    ),
}


def fetch(name: str) -> SentenceModel:
    """From the hub, or from a folder in its layout."""
    if paths.expanded(name).is_file():
        raise UserError(
            f"{name} is a file, but a sentence encoder is a Hugging Face model's name or "
            "folder, such as sentence-transformers/all-MiniLM-L6-v2."
        )
    try:
        config = json.loads(hub.fetch(name, "config.json").read_bytes())
        family = _family(name, config)
        spec = _spec(name, config, family)
        shards = map(safetensors.numpy.load_file, hub.weight_files(name))
        found = {key: tensor for shard in shards for key, tensor in shard.items()}
        tensors = _renamed(found, config["model_type"], spec.layers)
        usage = _usage(name, _is_e5(name, config, tensors))
    except (KeyError, TypeError, json.JSONDecodeError, safetensors.SafetensorError) as error:
        raise UserError(f"{name} cannot be read as a sentence encoder: {error!r}.") from error
    return SentenceModel(spec, tensors, hub.fetch(name, TOKENIZER_FILE).read_bytes(), usage)


def _family(name: str, config: dict[str, Any]) -> _Family:
    wanted = {
        "model_type": tuple(_FAMILIES),
        "hidden_act": ("gelu",),
        "position_embedding_type": ("absolute", None),
    }
    for key, supported in wanted.items():
        if config.get(key) not in supported:
            raise UserError(
                f"{name} cannot be used as a sentence encoder: its {key} is {config.get(key)}, "
                f"and those supported are {', '.join(filter(None, supported))}."
            )
    return _FAMILIES[config["model_type"]]


def _spec(name: str, config: dict[str, Any], family: _Family) -> Spec:
    """As in sentence-transformers, a model without its files takes the mean of its pieces."""
    modules = _modules(name)
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise UserError(f"{name} has a {min(others)} module, which is not supported.")
    wrapper = (_optional(name, "sentence_bert_config.json") if modules else None) or {}
    positions = config["max_position_embeddings"] - family.first_position
    return Spec(
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        epsilon=config["layer_norm_eps"],
        pooling=_pooling(name, modules["Pooling"]) if "Pooling" in modules else "mean",
        normalise="Normalize" in modules,
        max_pieces=min(wrapper.get("max_seq_length") or positions, positions),
        lower_case=wrapper.get("do_lower_case", False),
    )


def _is_e5(name: str, config: dict[str, Any], tensors: Tensors) -> bool:
    """A folder may have any name, so there the weights and the model card's title count too."""
    folder = paths.expanded(name)
    if not folder.is_dir():
        return bool(_E5.search(name))
    card = folder / "README.md"
    titles = re.findall(r"(?m)^#+ .*", card.read_text("utf-8", "replace")) if card.is_file() else []
    names = [name, str(config.get("_name_or_path")), *titles[:1]]
    return any(map(_E5.search, names)) or digest(tensors["table"]) in _E5_TABLES


def _usage(name: str, is_e5: bool) -> Usage:
    modules = _modules(name)
    config = _optional(name, "config_sentence_transformers.json") or {}
    prompt = (config.get("prompts") or {}).get(config.get("default_prompt_name"))
    pooling = _optional(name, f"{modules['Pooling']}/config.json") if "Pooling" in modules else {}
    has_limit = (_optional(name, "sentence_bert_config.json") or {}).get("max_seq_length")
    tokenizing = {} if has_limit else _optional(name, "tokenizer_config.json") or {}
    return Usage(
        prompt or (_E5_PROMPT if is_e5 else ""),
        pooling.get("include_prompt", True),
        config.get("truncate_dim"),
        int(tokenizing.get("model_max_length") or 0) or None,
    )


def _modules(name: str) -> dict[str, str]:
    listed = _optional(name, "modules.json") or []
    return {module["type"].rpartition(".")[2]: module["path"] for module in listed}


def _pooling(name: str, folder: str) -> str:
    config = json.loads(hub.fetch(name, f"{folder}/config.json").read_bytes())
    modes = [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, value in config.items()
        if key.startswith("pooling_mode_") and value
    ] or [config["pooling_mode"]]
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise UserError(f"{name} pools by {modes}, and those supported are {', '.join(POOLINGS)}.")
    return modes[0]


def _optional(name: str, filename: str) -> Any:
    path = hub.find(name, filename)
    return path and json.loads(path.read_bytes())


def _renamed(found: Tensors, model_type: str, layers: int) -> Tensors:
    family, prefix = _FAMILIES[model_type], model_type.removeprefix("xlm-") + "."
    found = {
        name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
        for name, tensor in found.items()
    }

    def module(name: str, *sources: str) -> Tensors:
        weight = np.concatenate([found[f"{source}.weight"] for source in sources]).T
        bias = np.concatenate([found[f"{source}.bias"] for source in sources])
        return {f"{name}/{'kernel' if weight.ndim == 2 else 'scale'}": weight, f"{name}/bias": bias}

    positions = found["embeddings.position_embeddings.weight"][family.first_position :]
    first_type = found.get("embeddings.token_type_embeddings.weight", np.zeros(1))[0]
    tensors = {
        "table": found["embeddings.word_embeddings.weight"],
        "embeddings/positions": positions + first_type,
        **module("embeddings/norm", "embeddings.LayerNorm"),
    }
    if (relative := found.get("encoder.relative_attention_bias.weight")) is not None:
        tensors["relative_bias"] = relative
    for layer in range(layers):
        at = f"{family.layer}.{layer}."
        tensors |= module(f"{layer}/query_key_value", *(at + n for n in family.query_key_value))
        for ours, theirs in zip(_PARTS, family.others, strict=True):
            tensors |= module(f"{layer}/{ours}", at + theirs)
    return {name: np.ascontiguousarray(tensor, np.float16) for name, tensor in tensors.items()}
