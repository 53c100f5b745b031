"""Readies a trained model for use: honest probabilities, and knowing when to ask a person."""

import dataclasses
import logging

import numpy as np

from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.runtime import novelty, review
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import NEEDS_LABELS, Predictor
from educe_jax.training import calibration

logger = logging.getLogger(__name__)


def make_ready(
    predictor: Predictor, corpus: Corpus, train: Encoded, validation: Encoded
) -> Predictor:
    """The last step of training. `validation` is as `predictor.for_validation` reads it."""
    settings, pretrained = predictor.settings, predictor.reader.pretrained
    if not predictor.task.has_labels and (settings.calibrate or settings.target_accuracy):
        logger.warning("%s They are ignored.", NEEDS_LABELS)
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
        raise UserError(NEEDS_LABELS)
    settings = dataclasses.replace(predictor.settings, calibrate=True)
    encoded = predictor.reader.encode(unseen.inputs)
    return fit(dataclasses.replace(predictor, settings=settings), unseen, encoded)


def without_thresholds(predictor: Predictor) -> Predictor:
    """After a change with no rows to check it on, no answer is known to be safe."""
    if predictor.review is None:
        return predictor
    unknown = dataclasses.replace(predictor.review, confidence=0 * predictor.review.confidence)
    changed = dataclasses.replace(predictor, review=unknown)
    return changed.with_target(predictor.settings.target_accuracy)


def fit(predictor: Predictor, examples: Examples, encoded: Encoded) -> Predictor:
    """Fits the calibration and the threshold for review, on rows that the model has not seen."""
    task = predictor.task
    if not task.has_labels:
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
    decision = decision._replace(logits=logits)
    backing = predictor.backing(decision, encoded) * ~predictor.unfamiliar(examples.inputs, encoded)
    answers = review.Review(
        predictor.confidence(logits) * backing,
        task.is_right(logits, predictor.thresholds, examples.targets),
        review.fingerprint(examples.inputs),
    )
    predictor = dataclasses.replace(predictor, review=answers)
    return predictor.with_target(predictor.settings.target_accuracy)
