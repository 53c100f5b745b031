"""Everything measured of one model on one split, in the form that metrics.json holds."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from educe_jax.data.examples import Examples
from educe_jax.evaluation import concepts, faithfulness, keywords, meaning, reliability, uncertainty
from educe_jax.evaluation.gold import Gold
from educe_jax.runtime import review
from educe_jax.runtime.decisions import Concepts, Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.explanations import explain, places_of, selected_ranges
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.reader import Ranges, concept_ranges
from educe_jax.tasks import Logits, Targets, by_label

logger = logging.getLogger(__name__)

_MAX_KEYWORD_TEXTS, _MAX_EXCERPTS, _SHOWN_EXCERPTS = 20_000, 3_000, 5
_NOTES = ("keywords", "leaning", "shortcut", "topic", "examples")


@dataclasses.dataclass(frozen=True, eq=False)
class Assessment:
    predictor: Predictor
    examples: Examples
    encoded: Encoded

    @functools.cached_property
    def decision(self) -> Decision:
        return self.predictor.decide(self.encoded)

    @property
    def concepts(self) -> Concepts:
        """Only for a model that has them."""
        return cast(Concepts, self.decision.concepts)

    @property
    def label_targets(self) -> Targets | None:
        """The targets, unless this is a regression."""
        return self.examples.targets if self.predictor.task.has_labels else None

    @functools.cached_property
    def margins(self) -> Logits:
        """The logits less their thresholds.

        On the rows that chose the thresholds, each row gets those that the other folds choose.
        """
        predictor, logits = self.predictor, self.decision.logits
        if not (predictor.review and predictor.review.rows == self._fingerprint):
            return logits - predictor.thresholds
        return uncertainty.cross_fitted_margins(predictor.task, logits, self.examples)

    @functools.cached_property
    def scores(self) -> dict[str, float]:
        zeros = np.zeros_like(self.predictor.thresholds)
        return self.predictor.task.scores(self.margins, self.examples.targets, zeros)

    @functools.cached_property
    def metrics(self) -> dict[str, Any]:
        predictor, decision = self.predictor, self.decision
        metrics: dict[str, Any] = {
            "examples": len(self.examples),
            **self.scores,
            "interval": uncertainty.interval(predictor.task, self.margins, self.examples),
            "cut_texts": int(self.encoded.cut.sum()),
            **reliability.measure(predictor, self.examples, self.encoded, decision),
        }
        if predictor.refitted_on == self._fingerprint:
            logger.warning("These rows fitted the output layer, so the scores are optimistic.")
            metrics["optimistic"] = True
        if decision.selected is None:
            return metrics
        metrics["selected_fraction"] = int(decision.selected.sum()) / max(len(decision.selected), 1)
        metrics |= self.rationale_scores | self._against_marks()
        if decision.concepts is not None:
            metrics |= self._concept_metrics()
        return metrics | {"faithfulness": faithfulness.measure(predictor, self.encoded)}

    @property
    def rationale_scores(self) -> dict[str, Any]:
        """Against the gold rationales, if the examples have them for the one rating predicted."""
        is_comparable = self.predictor.task.is_bounded and self.decision.selected is not None
        if not (is_comparable and self._gold and len(self._gold.marked) == 1):
            return {}
        return self._gold.rationale_scores(self._selected_ranges)

    @functools.cached_property
    def sampled_excerpts(self) -> tuple[list[str], meaning.PerExcerpt]:
        """A fixed sample of the excerpts of present concepts, cleaned, and the concept of each."""
        places = np.argwhere(self.concepts.present)
        rows, concept = np.random.default_rng(0).permutation(places)[:_MAX_EXCERPTS].T
        cleaned = map(self.predictor.reader.tokenizer.clean, self._excerpts(rows, concept))
        return [" ".join(excerpt.text.split()) for excerpt in cleaned], concept

    def _against_marks(self) -> dict[str, Any]:
        """Beer's marks have a protocol of their own, and SST's cover every word."""
        gold = self._gold
        if not gold or self.predictor.task.is_bounded or len(np.unique(gold.any_mark)) < 2:
            return {}
        scores = {"texts": gold.marked_texts, "excerpts": gold.agreement(self._selected_ranges)}
        if self.predictor.kind.is_local:
            ranges = []
            for record in explain(self.predictor, self.examples.inputs):
                words = [word for place in places_of(record) for word in place.get("marked", ())]
                ranges.append([(word["start"], word["end"]) for word in words])
            scores["marked_words"] = gold.agreement(ranges)
        return {"marked_rationales": scores}

    def _concept_metrics(self) -> dict[str, Any]:
        predictor, present = self.predictor, self.concepts.present
        live = concepts.live(present, self.label_targets)
        described = self._describe(live)
        coherences = [concept.get("coherence") for concept in described if concept["live"]]
        known = [coherence for coherence in coherences if coherence is not None]
        pretrained = predictor.reader.pretrained(self.encoded)
        metrics: dict[str, Any] = {
            **concepts.usage(present, self.label_targets),
            "concept_accuracy": concepts.a_posteriori_accuracy(pretrained, self.concepts),
            "commonest_concept_share": float(present.sum(0).max() / max(present.sum(), 1)),
            "no_evidence_fraction": float(np.mean(~present.any(1))),
            "concept_overlap": concepts.overlap(present[:, live]),
            "coherence": float(np.mean(known)) if known else None,
            "effective_concepts": meaning.effective_concepts(present),
            "name_fit": None,
            "concepts": described,
        }
        if not predictor.settings.reads_photos:
            embed = self.predictor.reader.embed
            metrics["name_fit"] = meaning.name_fit(predictor, *self.sampled_excerpts, embed)
        if (reasons := self.decision.reasons) and (reasons.concept >= 0).any():
            is_unnamed = predictor.are_unnamed[reasons.concept[reasons.concept >= 0]]
            metrics["named_share"] = float(1 - is_unnamed.mean())
        return metrics

    def _describe(self, live: np.ndarray) -> list[dict[str, Any]]:
        predictor, targets, present = self.predictor, self.label_targets, self.concepts.present
        columns: dict[str, Any] = {
            "id": range(len(live)),
            "name": predictor.concept_names,
            "live": live.tolist(),
            "frequency": present.mean(0).tolist(),
            "weights": by_label(predictor.labels, predictor.weights),
        }
        if targets is not None:
            shares = present.T.astype(float) @ targets / np.maximum(targets.sum(0), 1)
            columns["frequency_by_label"] = by_label(predictor.labels, shares)
        if not predictor.settings.reads_photos:
            columns |= self._wording()
        if self._gold:
            ranges = np.array(concept_ranges(self._spans, self.concepts))
            ranges *= present[..., None]  # An absent concept covers nothing.
            by_concept = np.split(ranges, len(live), axis=1)
            columns["gold_precision"] = [self._gold.precisions(list(one)) for one in by_concept]
        return as_rows(columns)

    def _wording(self) -> dict[str, Any]:
        """Each concept's keywords, their coherence, and a few of its excerpts."""
        rows = np.random.default_rng(0).permutation(len(self.examples))[:_MAX_KEYWORD_TEXTS]
        words, found = self.predictor.reader.tokenizer.words, self.concepts.take(rows)
        texts = [words(self.examples.inputs[row]) for row in rows]
        if notes := self.predictor.concept_notes:
            columns = {name: [note.get(name) for note in notes] for name in _NOTES}
            phrases = (" ".join(note["keywords"]) for note in notes)
            single_words = [list(dict.fromkeys(words(phrase)))[:10] for phrase in phrases]
        else:
            single_words = keywords.concept_keywords(texts, found)
            columns = {"keywords": list(single_words)}
        excerpts = [
            self._excerpts(rows[present][:_SHOWN_EXCERPTS], itertools.repeat(concept))
            for concept, present in enumerate(found.present.T)
        ]
        coherence = keywords.coherence(single_words, texts)
        return {**columns, "excerpts": excerpts, "coherence": coherence}

    def _excerpts(self, rows: np.ndarray, concept_of_each: Iterable[int]) -> list[str]:
        texts = [self.examples.inputs[row] for row in rows]
        ranges = concept_ranges(self.predictor.reader.spans(texts), self.concepts.take(rows))
        return [
            text[slice(*by_concept[concept])]
            for text, by_concept, concept in zip(texts, ranges, concept_of_each, strict=False)
        ]

    @functools.cached_property
    def _fingerprint(self) -> str:
        return review.fingerprint(self.examples.inputs)

    @functools.cached_property
    def _gold(self) -> Gold | None:
        marks = self.examples.annotations
        return None if marks is None else Gold(self.examples.inputs, marks)

    @functools.cached_property
    def _spans(self) -> list[Ranges]:
        return self.predictor.reader.spans(self.examples.inputs)

    @property
    def _selected_ranges(self) -> list[Ranges]:
        return selected_ranges(self._spans, self.encoded, cast(np.ndarray, self.decision.selected))


def as_rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
