"""report.html: one page that needs no other file and no network."""

import base64
import functools
import hashlib
from collections.abc import Callable
from typing import Any

from PIL import Image

from educe_jax.data import photos
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.photo_reader import PhotoReader
from educe_jax.report import samples, tables, templating, thumbnails

Opener = Callable[[str], Image.Image]

_TEXTS, _PHOTOS, _EXCERPTS = 300, 48, 6
_PATCHES_IN_ALL = 320
_SAMPLE_BYTES = 900_000


def render(assessment: Assessment, metrics: dict[str, Any]) -> str:
    """`metrics` is all of metrics.json. The assessment is of its test split, if it has one."""
    split = "test" if "test" in metrics else "validation"
    is_photos = isinstance(assessment.predictor.reader, PhotoReader)
    opener = functools.cache(thumbnails.reduced) if is_photos else None
    script = templating.fill("filters.js")
    return templating.fill(
        "page.html",
        metrics=metrics,
        split=split,
        scores=metrics[split],
        predictor=assessment.predictor,
        is_photos=is_photos,
        is_regression=assessment.label_targets is None,
        label_scores=tables.label_scores(assessment),
        maps=tables.heat_maps(assessment),
        confusions=tables.commonest_confusions(assessment, 20),
        shades=tables.SHADES,
        samples=_samples(assessment, opener),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_concept_values(assessment, opener),
    )


def _concept_values(assessment: Assessment, opener: Opener | None) -> dict[str, Any]:
    reader, found = assessment.predictor.reader, assessment.decision.concepts
    if found is None:
        return {}
    if opener and isinstance(reader, PhotoReader):
        paths, grid = assessment.examples.inputs, reader.backbone.grid
        count = min(max(_PATCHES_IN_ALL // found.present.shape[1], 1), 8)
        exhibits = [
            [thumbnails.patch(opener(paths[row]), found.start[row, concept], grid) for row in rows]
            for concept, rows in enumerate(samples.rows_by_concept(assessment, count))
        ]
    else:
        exhibits = samples.concept_excerpts(assessment, _EXCERPTS)
    return {"exhibits": exhibits, "patterns": tables.patterns(assessment)}


def _samples(assessment: Assessment, opener: Opener | None) -> list[str]:
    """As many as fit in the page, as HTML, with the deliberate picks shuffled among the rest."""
    rows = samples.covering_rows(assessment, _PHOTOS if opener else _TEXTS)
    articles, size = {}, 0
    for sample in samples.explained(assessment, rows):
        photo = opener and {
            "uri": thumbnails.whole(opener(sample.text)),
            "size": photos.photo_size(sample.text),
        }
        articles[sample.row] = templating.fill("sample.html", sample=sample, photo=photo)
        if (size := size + len(articles[sample.row].encode())) > _SAMPLE_BYTES:
            break
    return [articles[row] for row in samples.shuffled_rows(assessment) if row in articles]
