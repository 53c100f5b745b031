"""Whether to rely on a model, in plain words: the same on the page and in the terminal."""

from typing import Any, NamedTuple

import numpy as np

from educe_jax.evaluation import reliability, uncertainty
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import legend, wording
from educe_jax.report.wording import number, percent
from educe_jax.tasks import Task

_RIVALS = {
    "tfidf": "A simple model that weighs words and their spelling",
    "probe": "A simple model that weighs the sentences' meaning",
}
_STANDINGS = {1: "clearly worse", 0: "about the same", -1: "clearly better"}  # A rival's.
_FEW_EXAMPLES, _FEW_OF_A_LABEL = 200, 5
_NAMED_LABELS = 5
_TARGETS = (0.8, 0.9, 0.95, 0.98, 0.99)


class Verdict(NamedTuple):
    """`tone` is good, warn or bad, and `judgement` says the same in words."""

    tone: str
    judgement: str
    headline: str
    certainty: str
    approval: str
    comparison: list[str]
    weaknesses: list[str]
    next_steps: list[str]
    warnings: list[str]


def of(breakdown: Breakdown, metrics: dict[str, Any]) -> Verdict:
    """`metrics` is all of metrics.json, of which the split that was broken down is the last."""
    predictor = breakdown.assessment.predictor
    scores, noun = breakdown.assessment.metrics, _noun(breakdown)
    baselines, task = metrics.get("baselines", {}), predictor.task
    tone, judgement = _judgement(breakdown, baselines)
    low, high = (figure(task, end) for end in scores["interval"])
    what = "its balanced score" if task.has_thresholds else "the figure"
    return Verdict(
        tone,
        judgement,
        _headline(breakdown, "" if "on_given_rows" in metrics else " it has not seen"),
        f"Measured on {scores['examples']:,} {noun}s. On more {noun}s like them, {what} is "
        f"likely to lie between {low} and {high}.{_near_misses(breakdown)}",
        wording.approval(predictor),
        _comparison(task, scores, baselines),
        _weaknesses(breakdown),
        _next_steps(breakdown, tone),
        [*_untested(breakdown), *_warnings(scores, metrics, noun)],
    )


def _noun(breakdown: Breakdown) -> str:
    return wording.noun(breakdown.assessment.predictor)


def figure(task: Task, score: float) -> str:
    """A main score as a reader meets it. A squared error becomes a typical one."""
    return percent(score) if task.has_labels else number(score**0.5, 3)


def _best_rival(task: Task, baselines: dict[str, Any]) -> str | None:
    rivals = [name for name in _RIVALS if baselines.get(name)]
    return max(rivals, key=lambda n: _sign(task) * baselines[n][task.main_score], default=None)


def _sign(task: Task) -> int:
    return 1 if task.has_labels else -1


def _against(task: Task, scores: dict[str, Any], other: dict[str, float]) -> int:
    """1 if the model is clearly better than the other, -1 if clearly worse, and 0 if level."""
    (low, high), score = scores["interval"], scores[task.main_score]
    # The interval's longer arm, or near 100% one text would make a clear difference.
    margin = max(score - low, high - score)
    lead = score - other[task.main_score]
    return _sign(task) * ((lead > margin) - (-lead > margin))


def _judgement(breakdown: Breakdown, baselines: dict[str, Any]) -> tuple[str, str]:
    task, scores = breakdown.assessment.predictor.task, breakdown.assessment.metrics
    rival, guess, noun = _best_rival(task, baselines), baselines.get("constant"), _noun(breakdown)
    if guess and _against(task, scores, guess) <= 0:
        if _is_beyond_the_test(task, scores, guess):
            return "warn", f"Unproven: guessing does nearly as well on these few {noun}s"
        return "bad", "Do not rely on it: it is not clearly better than guessing"
    if rival and _against(task, scores, baselines[rival]) < 0:
        return "warn", "A simple model is clearly more accurate"
    if scores["examples"] < _FEW_EXAMPLES:
        return "warn", f"Promising, but tested on too few {noun}s to be sure"
    if rival:
        is_ahead = _against(task, scores, baselines[rival]) > 0
        praise = f"{'More accurate than' if is_ahead else 'As accurate as'} a simple model"
    else:
        praise = "Clearly better than guessing" if baselines else "Scored on your rows"
    never_found = [one for one in breakdown.by_label if one.get("hits") == 0]
    if any(one["support"] >= _FEW_OF_A_LABEL for one in never_found):
        return "warn", f"{praise}, but it never finds some labels"
    return ("warn", f"{praise}, but some labels are unproven") if never_found else ("good", praise)


def _is_beyond_the_test(task: Task, scores: dict[str, Any], guess: dict[str, float]) -> bool:
    """Whether the model does well, on rows where even a flawless one could not prove itself."""
    score, guessed = scores[task.main_score], guess[task.main_score]
    if not task.has_labels:
        return False
    return score == 1 or score > guessed >= uncertainty.wilson(1, scores["examples"])[0]


def _headline(breakdown: Breakdown, unseen: str) -> str:
    task, scores = breakdown.assessment.predictor.task, breakdown.assessment.metrics
    inputs = f"{_noun(breakdown)}s{unseen}"
    if task.is_exclusive:
        return f"The model is right on {percent(scores['accuracy'])} of {inputs}."
    if not task.has_labels:
        return f"On {inputs}, the model is typically off by {figure(task, scores['mse'])}."
    hits = sum(label["hits"] for label in breakdown.by_label)
    made = sum(label["made"] for label in breakdown.by_label)
    due = sum(label["support"] for label in breakdown.by_label)
    return (
        f"On {inputs}, the model finds {hits / max(due, 1):.0%} of the labels that apply, and "
        f"{hits / max(made, 1):.0%} of those it gives are right."
    )


def _near_misses(breakdown: Breakdown) -> str:
    predictor = breakdown.assessment.predictor
    if not (scale := legend.scale(predictor)):
        return ""
    steps, targets = np.argsort(scale.order), breakdown.assessment.examples.targets
    is_near = np.abs(breakdown.predicted @ steps - targets @ steps) <= 1
    one, other = (predictor.labels[label] for label in scale.order[-2:])
    return f" It is within one step, such as “{one}” for “{other}”, on {percent(is_near.mean())}."


def _comparison(task: Task, scores: dict[str, Any], baselines: dict[str, Any]) -> list[str]:
    def result(other: dict[str, float]) -> str:
        verb = "is right on" if task.is_exclusive else "scores" if task.has_labels else "is off by"
        return f"{verb} {figure(task, other[task.main_score])}"

    said = []
    if task.has_thresholds:
        said.append(
            f"Its balanced score is {percent(scores['macro_f1'])}: that counts labels missed and "
            "labels wrongly given, and a rare label as much as a common one."
        )
    if constant := baselines.get("constant"):
        guess = "every label" if task.has_thresholds else "the commonest label"
        guess = guess if task.has_labels else "the average"
        said.append(f"Always guessing {guess} {result(constant)}.")
    if rival := _best_rival(task, baselines):
        standing = _STANDINGS[_against(task, scores, baselines[rival])]
        said.append(f"{_RIVALS[rival]} {result(baselines[rival])}, which is {standing}.")
    return said


def _weaknesses(breakdown: Breakdown) -> list[str]:
    predictor, scores = breakdown.assessment.predictor, breakdown.assessment.metrics
    said, noun = [], _noun(breakdown)
    if predictor.task.has_labels:
        judged = [one for one in breakdown.by_label if one["support"] >= _FEW_OF_A_LABEL]
        weakest = sorted(judged, key=lambda one: one["recall"])[: min(3, len(judged) // 3 + 1)]
        if named := [f"“{w['label']}” ({w['recall']:.0%})" for w in weakest if w["recall"] < 1]:
            said.append(f"Its weakest labels, with the share that it finds: {', '.join(named)}.")
        for missed, given, count in breakdown.confusions[:1]:
            mix_up = f"“{predictor.labels[missed]}” for “{predictor.labels[given]}”"
            said.append(f"Most often, it takes {mix_up}: {_count(count, noun)}.")
    else:
        worst = max(breakdown.by_label, key=lambda one: one["error"] / (one["spread"] or 1))
        said.append(
            f"On “{worst['label']}” it is typically off by {number(worst['error'], 3)}, where the "
            f"values themselves vary by {number(worst['spread'], 3)}."
        )
    if (share := scores.get("no_evidence_fraction", 0)) >= 0.02:
        said.append(f"In {share:.0%} of {noun}s it finds no concept, and gives its default answer.")
    return said or [f"It made no mistake on these {noun}s."]


def _next_steps(breakdown: Breakdown, tone: str) -> list[str]:
    predictor, scores = breakdown.assessment.predictor, breakdown.assessment.metrics
    said, noun = [], _noun(breakdown)
    if tone == "bad" or scores["examples"] < _FEW_EXAMPLES:
        said.append(f"Label more {noun}s, to train on and to test with.")
    if predictor.has_concepts:
        said.append("Read the concepts, and correct or drop any that is no fair reason.")
    if not predictor.kind.is_local and not predictor.settings.reads_photos:
        said.append("For concepts that are easier to read, train with --model=prototypes.")
    if suspects := len(breakdown.suspects):
        said.append(f"Check the {_count(suspects, noun)} whose given label looks wrong.")
    if review := _review(breakdown):
        said.append(
            f"To be right on {review['target_accuracy']:.0%}, let it handle the surest "
            f"{review['automatic_share']:.0%} of {noun}s, and a person the rest "
            f"(--target_accuracy={review['target_accuracy']:g})."
        )
    return said


def _review(breakdown: Breakdown) -> dict[str, Any] | None:
    """What the asked accuracy takes, or else the next usual one that halves the mistakes."""
    kept, scores = breakdown.assessment.predictor.review, breakdown.assessment.metrics
    if kept is None:
        return None
    higher = [target for target in _TARGETS if 1 - target <= 0.7 * (1 - scores["accuracy"])]
    review = scores.get("review") or (higher and reliability.expected_review(kept, higher[0]))
    return review if review and review["automatic_share"] >= 0.05 else None


def _untested(breakdown: Breakdown) -> list[str]:
    """The labels of which the figures say nothing, or next to nothing."""
    if not breakdown.assessment.predictor.task.has_labels:
        return []
    noun, said = _noun(breakdown), []
    if absent := [one["label"] for one in breakdown.by_label if not one["support"]]:
        said.append(f"Not tested, since none of these {noun}s has the label: {_listed(absent)}.")
    if few := [one["label"] for one in breakdown.by_label if 0 < one["support"] < _FEW_OF_A_LABEL]:
        said.append(f"Hardly tested, on fewer than {_FEW_OF_A_LABEL} {noun}s each: {_listed(few)}.")
    return said


def _listed(labels: list[str]) -> str:
    more = f" and {len(labels) - _NAMED_LABELS} more" * (len(labels) > _NAMED_LABELS)
    return ", ".join(f"“{label}”" for label in labels[:_NAMED_LABELS]) + more


def _warnings(scores: dict[str, Any], metrics: dict[str, Any], noun: str) -> list[str]:
    said = [*metrics.get("language_warnings", ()), *metrics.get("warnings", ())]
    said += metrics.get("concept_changes", metrics.get("correction", {})).get("warnings", ())
    if "validation" in metrics and "test" not in metrics:
        said.append(
            f"There was no test file. These {noun}s were kept out of training, but they chose some "
            "settings, so the figures may be a little high."
        )
    if shared := metrics.get("test_texts_in_training"):
        said.append(f"The training data also holds {_count(shared, 'test ' + noun)}.")
    if shared := metrics.get("test_texts_in_training_groups"):
        said.append(
            f"The training data also holds the groups of {_count(shared, 'test ' + noun)}, which "
            "flatters the figures."
        )
    if cut := scores.get("cut_texts"):
        said.append(f"{_count(cut, noun)} ran past the length limit, and the rest was not read.")
    if (review := scores.get("review")) and review["threshold"] is None:
        said.append(f"An accuracy of {review['target_accuracy']:g} is out of reach on these rows.")
    return said


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
