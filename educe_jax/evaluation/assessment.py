"""Everything measured of one model on one split, in the form that metrics.json holds."""

import dataclasses
import functools
import logging
from typing import Any

import numpy as np

from educe_jax.data.examples import Examples
from educe_jax.evaluation import concepts, faithfulness, keywords, meaning, reliability, uncertainty
from educe_jax.evaluation.gold import Gold, against_marks
from educe_jax.evaluation.uncertainty import cross_fitted_margins
from educe_jax.runtime import review
from educe_jax.runtime.decisions import Concepts, Decision
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.explanations import selected_ranges
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.reader import Ranges, concept_ranges
from educe_jax.tasks import Logits, Targets, by_label

logger = logging.getLogger(__name__)

_MAX_KEYWORD_TEXTS = 20_000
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
        return cross_fitted_margins(predictor.task, logits, self.examples)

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
            **against_marks(predictor, self.examples, self.encoded, decision),
        }
        if predictor.refitted_on == self._fingerprint:
            logger.warning("These rows fitted the output layer, so the scores are optimistic.")
            metrics["optimistic"] = True
        if decision.selected is None:
            return metrics
        metrics["selected_fraction"] = float(
            decision.selected.sum() / max(len(decision.selected), 1)
        )
        metrics |= self.rationale_scores
        if decision.concepts is not None:
            metrics |= self._concept_metrics(decision.concepts)
        return metrics | {"faithfulness": faithfulness.measure(predictor, self.encoded)}

    @property
    def rationale_scores(self) -> dict[str, Any]:
        """Against the gold rationales, if the examples have them for the one rating predicted."""
        gold, selected = self._gold, self.decision.selected
        if selected is None or not (
            gold and len(gold.marked) == 1 and self.predictor.task.is_bounded
        ):
            return {}
        return gold.rationale_scores(selected_ranges(self._spans, self.encoded, selected))

    def _concept_metrics(self, found: Concepts) -> dict[str, Any]:
        live = concepts.live(found.present, self.label_targets)
        described = self._describe(found, live)
        coherences = [
            c["coherence"] for c in described if c["live"] and c.get("coherence") is not None
        ]
        named = {}
        if (reasons := self.decision.reasons) and (reasons.concept >= 0).any():
            is_unnamed = self.predictor.are_unnamed[reasons.concept[reasons.concept >= 0]]
            named["named_share"] = float(1 - is_unnamed.mean())
        return {
            **named,
            **concepts.usage(found.present, self.label_targets),
            "concept_accuracy": concepts.a_posteriori_accuracy(
                self.predictor.reader.pretrained(self.encoded), found
            ),
            "commonest_concept_share": float(
                found.present.sum(0).max() / max(found.present.sum(), 1)
            ),
            "no_evidence_fraction": float(np.mean(~found.present.any(1))),
            "concept_overlap": concepts.overlap(found.present[:, live]),
            "coherence": float(np.mean(coherences)) if coherences else None,
            "effective_concepts": meaning.effective_concepts(found.present),
            "name_fit": self.name_fit(),
            "concepts": described,
        }

    def name_fit(self, judge: meaning.Embed | None = None) -> dict[str, float | None] | None:
        """As the model's own pretrained vectors see it, unless there is a judge."""
        reader, found = self.predictor.reader, self.decision.concepts
        if found is None or self.predictor.settings.reads_photos:
            return None
        return meaning.name_fit(self.predictor, self.examples.inputs, found, judge or reader.embed)

    def _describe(self, found: Concepts, live: np.ndarray) -> list[dict[str, Any]]:
        predictor, targets = self.predictor, self.label_targets
        columns: dict[str, Any] = {
            "id": range(len(live)),
            "name": predictor.concept_names,
            "live": live.tolist(),
            "frequency": found.present.mean(0).tolist(),
            "weights": by_label(predictor.labels, predictor.weights),
        }
        if targets is not None:
            counts = found.present.T.astype(float) @ targets
            columns["frequency_by_label"] = by_label(
                predictor.labels, counts / np.maximum(targets.sum(0), 1)
            )
        if not predictor.settings.reads_photos:
            rows = np.random.default_rng(0).permutation(len(self.examples))[:_MAX_KEYWORD_TEXTS]
            words = predictor.reader.tokenizer.words
            texts = [words(self.examples.inputs[row]) for row in rows]
            if notes := predictor.concept_notes:
                columns |= {name: [note.get(name) for note in notes] for name in _NOTES}
                single = [list(dict.fromkeys(words(" ".join(k))))[:10] for k in columns["keywords"]]
            else:
                single = columns["keywords"] = keywords.concept_keywords(texts, found.take(rows))
            columns["excerpts"] = self._excerpts(found, rows)
            columns["coherence"] = keywords.coherence(single, texts)
        if self._gold:
            ranges = concept_ranges(self._spans, found)
            columns["gold_precision"] = [
                self._gold.precisions(
                    [
                        own[c : c + 1] * bool(on[c])
                        for own, on in zip(ranges, found.present, strict=True)
                    ]
                )
                for c in columns["id"]
            ]
        return [
            dict(zip(columns, values, strict=True))
            for values in zip(*columns.values(), strict=True)
        ]

    def _excerpts(self, found: Concepts, rows: np.ndarray) -> list[list[str]]:
        """Each concept's excerpts in the first few of `rows` where it is present."""
        excerpts = []
        for concept, present in enumerate(found.present[rows].T):
            shown = rows[present][:5]
            texts = [self.examples.inputs[row] for row in shown]
            ranges = concept_ranges(self.predictor.reader.spans(texts), found.take(shown))
            excerpts.append(
                [text[slice(*own[concept])] for text, own in zip(texts, ranges, strict=True)]
            )
        return excerpts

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
