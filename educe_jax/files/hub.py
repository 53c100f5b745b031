"""Files of pretrained models, by Hugging Face name or from a local folder."""

from pathlib import Path

import huggingface_hub

from educe_jax.errors import UserError


def fetch(model: str, filename: str) -> Path:
    """The path of one of a model's files, downloaded once into the hub's cache."""
    if Path(model).is_dir():
        if not (path := Path(model, filename)).is_file():
            raise UserError(f"The model folder {model} has no {filename}.")
        return path
    cached = huggingface_hub.try_to_load_from_cache
    try:
        known = cached(model, filename)
        return Path(
            known if isinstance(known, str) else huggingface_hub.hf_hub_download(model, filename)
        )
    except Exception as error:  # The client raises its own, its HTTP library's and the system's.
        raise UserError(
            f"{model} is not a file or folder here, and its {filename} could not be fetched from "
            f"the Hugging Face hub ({type(error).__name__}). Check the name and the network, or "
            "give a folder that holds the model's files."
        ) from error
