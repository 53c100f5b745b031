"""What every page has: the model's last layer, and its script. Also the two servers' pages."""

import base64
import hashlib
import json
import re
from typing import Any

from educe_jax.report import legend, templating, wording
from educe_jax.runtime.predictor import Predictor

_MOST_EXAMPLES = 3
# What would end the element, and what `printable` would spell out in a way that JSON lacks.
_UNSAFE_IN_SCRIPT = re.compile("[<\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_served(needs_token: bool) -> str:
    """Anyone may open the page, so it holds nothing of the model. It asks for `served_model`."""
    return _page("served.html", "served.js", {"model": {}}, needs_token=needs_token)


def served_model(predictor: Predictor, show_examples: bool) -> str:
    """As JSON. The examples are excerpts of the training texts."""
    examples = _to_try(predictor) if show_examples else []
    return json.dumps({"model": _model(predictor, show_examples), "examples": examples})


def render_review(predictor: Predictor, run: str) -> str:
    return fill("review.html", "review.js", predictor, {}, run=run)


def fill(template: str, script: str, predictor: Predictor, data: dict, **values: Any) -> str:
    model = _model(predictor, show_examples=True)
    return _page(
        template,
        script,
        {"model": model, **data},
        predictor=predictor,
        task=predictor.task,
        noun=model["noun"],
        is_photos=predictor.settings.reads_photos,
        **values,
    )


def _page(template: str, script: str, data: dict, **values: Any) -> str:
    code = "".join(map(templating.fill, ("explaining.js", "reasons.js", script)))
    code_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return templating.fill(
        template, data=as_script(data), script=code, script_hash=code_hash, **values
    )


def _model(predictor: Predictor, show_examples: bool) -> dict[str, Any]:
    task, scale = predictor.task, legend.scale(predictor)
    concepts = [entry._asdict() for entry in legend.entries(predictor)]
    for concept, note in zip(concepts, predictor.notes, strict=True):
        concept["keywords"] = note.get("keywords", [])
        concept["examples"] = note.get("examples", [])[:_MOST_EXAMPLES] if show_examples else []
    is_squashed = task.has_labels or task.is_bounded
    described = {
        "labels": predictor.labels,
        "link": "softmax" if task.is_exclusive else "sigmoid" if is_squashed else "",
        "hasLabels": task.has_labels,
        "thresholds": predictor.thresholds.tolist(),
        "noun": wording.noun(predictor),
        "concepts": concepts,
        "scale": scale and {"values": scale.values.tolist(), "ends": scale.ends},
        "doubts": wording.DOUBTS,
        "leastConfidence": predictor.review and predictor.review.threshold,
    }
    if not predictor.has_concepts:
        return described
    weights = [[float(f"{w:.7g}") for w in row] for row in predictor.weights.tolist()]
    return described | {"base": predictor.base.tolist(), "weights": weights}


def as_script(content: Any) -> str:
    """JSON that can stand in a script element, whatever the texts hold."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE_IN_SCRIPT.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _to_try(predictor: Predictor) -> list[str]:
    """An example of each of the commonest topics, and then all of those in one text."""
    by_topic: dict[str, str] = {}
    for note in sorted(predictor.notes, key=lambda note: -note.get("frequency", 0)):
        if note.get("examples"):
            by_topic.setdefault(note.get("topic", note["examples"][0]), note["examples"][0])
    texts = list(by_topic.values())[:_MOST_EXAMPLES]
    return [*texts, "\n\n".join(texts)] if len(texts) > 1 else texts
