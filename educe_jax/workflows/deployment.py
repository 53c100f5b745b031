"""Readies a trained model for use: honest probabilities, and knowing when to ask a person."""

import dataclasses
import logging

import numpy as np

from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.files import storage
from educe_jax.prediction import calibration, novelty, review
from educe_jax.prediction.predictor import Predictor
from educe_jax.tasks import Labelling
from educe_jax.workflows import saved

logger = logging.getLogger(__name__)

_NEEDS_LABELS = "Calibration and a target accuracy need labels, but this model predicts numbers."


def make_ready(
    predictor: Predictor, corpus: Corpus, train: Encoded, validation: Encoded
) -> Predictor:
    """The last step of training. `validation` is as `predictor.for_validation` reads it."""
    settings, pretrained = predictor.settings, predictor.reader.pretrained
    if not predictor.task.has_labels and (settings.calibrate or settings.target_accuracy):
        logger.warning("%s They are ignored.", _NEEDS_LABELS)
    rows = np.random.default_rng(0).permutation(len(train))[: novelty.MAX_KNOWN]
    fitted = novelty.Novelty.fit(
        pretrained(train.take(rows)).means(),
        pretrained(validation).means(),
        () if settings.reads_photos else corpus.train.inputs,
    )
    return fit(dataclasses.replace(predictor, novelty=fitted), corpus.validation, validation)


def calibrate(predictor: Predictor, unseen: Examples) -> Predictor:
    """Calibrates any saved model, on labelled rows that it was not trained on."""
    if not predictor.task.has_labels:
        raise UserError(_NEEDS_LABELS)
    settings = dataclasses.replace(predictor.settings, calibrate=True)
    encoded = predictor.reader.encode(unseen.inputs)
    return fit(dataclasses.replace(predictor, settings=settings), unseen, encoded)


def with_target(predictor: Predictor, accuracy: float | None) -> Predictor:
    """Sets the threshold for another accuracy. With None, no input is marked for review."""
    settings = dataclasses.replace(predictor.settings, target_accuracy=accuracy)
    if accuracy is not None:
        held_out_answers(predictor)
    kept = predictor.review and predictor.review.reaching(settings.target_accuracy)
    if kept and accuracy is not None and kept.threshold is None:
        logger.warning(
            "No threshold shows an accuracy of %g on the %d held-out rows, so every input will "
            "need review. Ask for less, or calibrate on more rows.",
            accuracy,
            len(kept.is_right),
        )
    return dataclasses.replace(predictor, settings=settings, review=kept)


def without_thresholds(predictor: Predictor) -> Predictor:
    """After a change with no rows to check it on, no answer is known to be safe."""
    if predictor.review is None:
        return predictor
    unknown = dataclasses.replace(predictor.review, confidence=0 * predictor.review.confidence)
    changed = dataclasses.replace(predictor, review=unknown)
    return with_target(changed, predictor.settings.target_accuracy)


def held_out_answers(predictor: Predictor) -> review.Review:
    if not predictor.task.has_labels:
        raise UserError(_NEEDS_LABELS)
    if predictor.review is None:
        raise UserError(
            "This model was saved without its answers on held-out rows. Give it labelled rows "
            "first: educe calibrate --input=FILE, or recalibrate(texts, labels) in Python."
        )
    return predictor.review


def load(path: storage.Location, accuracy: float | None = None) -> Predictor:
    """A saved model, with its own target accuracy unless another is given."""
    predictor = saved.load(path)
    return predictor if accuracy is None else with_target(predictor, accuracy)


def fit(predictor: Predictor, examples: Examples, encoded: Encoded) -> Predictor:
    """Fits the calibration and the threshold for review, on rows that the model has not seen."""
    task = predictor.task
    if not isinstance(task, Labelling):
        return predictor
    decision = predictor.decide(encoded)
    logits = decision.logits
    if predictor.calibrates:
        scaled = calibration.fit(task, logits, examples.targets)
        predictor = dataclasses.replace(
            predictor,
            offset=scaled(predictor.offset),
            scale=scaled.factor * predictor.scale,
            thresholds=scaled(predictor.thresholds),
        )
        amounts = decision.amounts
        logits = scaled(logits) if amounts is None else predictor.logits(amounts)
    backing = predictor.backing(logits, encoded) * ~predictor.unfamiliar(examples.inputs, encoded)
    answers = review.Review(
        predictor.confidence(logits) * backing,
        calibration.is_right(task, logits, predictor.thresholds, examples.targets),
        review.fingerprint(examples.inputs),
    )
    predictor = dataclasses.replace(predictor, review=answers)
    return with_target(predictor, predictor.settings.target_accuracy)
