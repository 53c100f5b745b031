"""Signs that a trained model is of little use, each with what to try."""

import logging
import shlex
from collections.abc import Iterator, Mapping

import numpy as np

from educe_jax.config import kinds
from educe_jax.evaluation import concepts, proper_names
from educe_jax.evaluation.assessment import Assessment

logger = logging.getLogger(__name__)

_FEWEST_WORDS, _MOST_WORDS = 0.005, 0.995  # The shares that are shown as 0% and as 100%.
_FEWEST_EXAMPLES = 10  # Fewer may all get one answer by chance.

# What is wrong, and by the name of a setting, a change to it that may help.
Finding = tuple[str, Mapping[str, str]]


def warn(assessment: Assessment) -> list[str]:
    """Logs and returns a warning for each sign, given held-out examples."""
    settings = assessment.predictor.settings
    ignored = kinds.ignored_settings(settings)
    checks = _of_answers, _of_concepts, _of_shortcuts, _of_names, _of_rationales
    found = [finding for check in checks for finding in check(assessment)]
    warnings = []
    for finding, remedies in found:
        advice = [
            f"{change} --{name}"
            for name, change in remedies.items()
            if name not in ignored and getattr(settings, name) is not None
        ]
        warnings.append(finding + (f" Try {', or '.join(advice)}." if advice else ""))
        logger.warning("%s", warnings[-1])
    return warnings


def _of_answers(assessment: Assessment) -> Iterator[Finding]:
    answers = assessment.predictor.predictions(assessment.decision.logits)
    targets = assessment.examples.targets
    is_constant = all(answer == answers[0] for answer in answers)
    if is_constant and len(answers) >= _FEWEST_EXAMPLES and (targets != targets[0]).any():
        finding = f"The model gives the same answer for all {len(answers):,} held-out examples."
        yield finding, {"epochs": "more", "head_learning_rate": "a higher"}


def _of_concepts(assessment: Assessment) -> Iterator[Finding]:
    if assessment.decision.concepts is None:
        return
    present, settings = assessment.decision.concepts.present, assessment.predictor.settings
    always_on = present.mean(0) > concepts.COMMONEST_LIVE
    if "min_frequency" in kinds.ignored_settings(settings):
        # Nothing asks this model's concepts to be common, so a rare one is no fault.
        dead, revival = np.zeros_like(always_on), {}
    else:
        dead = ~concepts.live(present, assessment.label_targets) & ~always_on
        revival = {"min_frequency": "a higher", "warmup": "a longer", "concept_weight": "a lower"}
    if dead.any():
        yield f"{_count(dead)} almost never present.", revival
    if always_on.any():
        # Without an intercept, a concept that is always on stands in for one.
        remedies = {} if settings.intercept else {"intercept": "adding"}
        yield (
            f"{_count(always_on)} present in nearly every input, which explains nothing.",
            remedies | {"concept_weight": "a higher", "epochs": "more"},
        )


def _of_shortcuts(assessment: Assessment) -> Iterator[Finding]:
    predictor = assessment.predictor
    for concept, note in enumerate(predictor.concept_notes):
        if sign := note.get("shortcut"):
            name = predictor.concept_names[concept]
            finding = f"Concept {concept}, “{name}”, looks like a shortcut: {sign}."
            yield f"{finding} If so, remove it with educe correct --drop={concept}.", {}


def _of_names(assessment: Assessment) -> Iterator[Finding]:
    if found := proper_names.deciding(assessment):
        listed = ", ".join(f"“{name}” ({share:.0%})" for name, share in found)
        words = shlex.quote(",".join(name for name, _ in found))
        yield (
            f"Names decide answers. Of the texts that hold one, this share get another answer "
            f"without it: {listed}. If that is no fair reason, train with --ignore_words={words}.",
            {},
        )


def _of_rationales(assessment: Assessment) -> Iterator[Finding]:
    selected = assessment.decision.selected
    is_rationale = assessment.predictor.kind.grounds is kinds.Grounds.SPANS
    if not is_rationale or selected is None or not len(selected):
        return
    share = float(np.mean(selected))
    held = f"The rationales hold {share:.1%} of the words"
    if share < _FEWEST_WORDS:
        finding = f"{held}, so the model reads almost nothing."
        yield finding, {"selection_rate": "a higher", "sparsity_weight": "a lower"}
    elif share > _MOST_WORDS:
        finding = f"{held}, which explains nothing."
        yield finding, {"selection_rate": "a lower", "sparsity_weight": "a higher"}


def _count(marked: np.ndarray) -> str:
    return f"{marked.sum()} of {len(marked)} concepts {'is' if marked.sum() == 1 else 'are'}"
