"""The scikit-learn estimators. See docs/python.md."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from educe_jax.config.settings import Settings
from educe_jax.data import in_memory, own, splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.encoded import Encoded
from educe_jax.files import storage
from educe_jax.prediction import explanations, saved
from educe_jax.prediction.predictor import Predictor
from educe_jax.report import notebook
from educe_jax.tasks import Logits
from educe_jax.training import loop
from educe_jax.workflows import corrections, fitting, preparing

Concept = int | str  # An id or a name.

_SHOWN_IN_NOTEBOOK = 20


class Explanation(dict[str, Any]):
    """The record that `experiments.predict` writes for `text`. A notebook renders it."""

    def __init__(self, text: str, record: Mapping[str, Any]) -> None:
        super().__init__(record)
        self.text = text

    def _repr_html_(self) -> str:
        return notebook.explanation_html(self.text, self)


class _Explanations(list[Explanation]):
    def _repr_html_(self) -> str:
        shown, rest = self[:_SHOWN_IN_NOTEBOOK], len(self) - _SHOWN_IN_NOTEBOOK
        return "".join(e._repr_html_() for e in shown) + f"<p>and {rest:,} more</p>" * (rest > 0)


if TYPE_CHECKING:

    class _Parameters:
        def __init__(self, **settings: Any) -> None: ...

else:
    # scikit-learn reads the parameters off the signature, and wants them stored unchecked.
    _Parameters = dataclasses.make_dataclass(
        "_Parameters",
        [(field.name, field.type, field.default) for field in dataclasses.fields(Settings)],
        kw_only=True,
        eq=False,
        repr=False,
    )


class _Estimator(_Parameters, TransformerMixin, BaseEstimator):
    _predictor: Predictor

    def transform(self, texts: Any) -> np.ndarray:
        """The matrix of texts by concepts: 1 where a concept is present."""
        return corrections.presence(self._fitted, self._encode(texts)).astype(int)

    def explain(self, texts: Any, force: Mapping[Concept, bool] | None = None) -> list[Explanation]:
        """One explanation per text. `force` sets concepts on or off, for a what-if prediction."""
        inputs = in_memory.as_texts(texts)
        records = explanations.explain(self._fitted, inputs, force)
        return _Explanations(map(Explanation, inputs, records))

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """The scores and trust checks that metrics.json holds for a split."""
        examples = self._examples(texts, labels)
        return Assessment(self._fitted, examples, self._encode(examples.inputs)).metrics

    def patterns(self, texts: Any) -> list[dict[str, Any]]:
        """Each set of concepts met in the texts, with its prediction and support."""
        return corrections.pattern_table(self._fitted, self._encode(texts))

    def rename_concepts(self, names: Mapping[Concept, str]) -> Self:
        """A copy of the model with these concepts renamed."""
        return self._wrapping(corrections.rename(self._fitted, names))

    def drop_concepts(self, concepts: Sequence[Concept], texts: Any, labels: Any) -> Self:
        """A copy without these concepts, whose output layer is fitted anew to the examples."""
        examples = self._examples(texts, labels)
        return self._wrapping(
            corrections.drop_and_refit(self._fitted, concepts, examples, examples)
        )

    def save(self, path: storage.Location) -> None:
        saved.save(self._fitted, path)

    @classmethod
    def load(cls, path: storage.Location) -> Self:
        """Opens a folder from `save`, or the `model` folder of a run."""
        predictor = saved.load(path)
        is_classifier = predictor.task.has_labels
        if is_classifier != issubclass(cls, ClassifierMixin):
            other = "EduceClassifier" if is_classifier else "EduceRegressor"
            raise UserError(f"{path} holds another kind of model. Use {other}.load.")
        return cls(**dataclasses.asdict(predictor.settings))._wrapping(predictor)

    @property
    def concept_names_(self) -> list[str]:
        return list(self._fitted.concept_names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.concept_names_, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    @property
    def _fitted(self) -> Predictor:
        check_is_fitted(self)
        return self._predictor

    def _train(
        self, task: str, labels: Sequence[Any], train: Examples, validation: Examples | None
    ) -> Predictor:
        settings = Settings(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Settings)})
        if is_held_out := validation is None:
            train, validation = splits.hold_out(train, own.validation_size(len(train)))
        corpus = Corpus(task, tuple(map(str, labels)), train, validation, None, is_held_out)
        return fitting.fit(preparing.prepare(corpus, settings), loop.Hooks())[0]

    def _wrapping(self, predictor: Predictor) -> Self:
        changed = copy.copy(self)
        changed._predictor = predictor
        return changed

    def _encode(self, texts: Any) -> Encoded:
        return self._fitted.reader.encode(in_memory.as_texts(texts))

    def _logits(self, texts: Any) -> Logits:
        return self._fitted.decide(self._encode(texts)).logits

    def _examples(self, texts: Any, labels: Any) -> Examples:
        if self._fitted.task.has_labels:
            return in_memory.usable(*in_memory.labelled(texts, labels, self._fitted.labels))
        return _measurements(texts, labels, len(self._fitted.labels))


class EduceClassifier(ClassifierMixin, _Estimator):
    """Predicts a class, or several labels, from concepts. Its parameters are the training flags."""

    def fit(self, texts: Any, labels: Any, *, validation: tuple[Any, Any] | None = None) -> Self:
        """Lists of labels, or a matrix of zeros and ones, make the task multi-label."""
        task, classes = in_memory.find_classes(labels)

        def examples(texts: Any, labels: Any) -> Examples:
            return in_memory.usable(*in_memory.labelled(texts, labels, classes))

        held = examples(*validation) if validation else None
        predictor = self._train(task, classes, examples(texts, labels), held)
        self._predictor = dataclasses.replace(predictor, label_values=tuple(classes))
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self._fitted.label_values or self._fitted.labels)

    def predict(self, texts: Any) -> np.ndarray:
        """A label per text; if multi-label, a matrix of zeros and ones over `classes_`."""
        logits = self._logits(texts)
        if self._fitted.task.is_exclusive:
            return self.classes_[logits.argmax(1)]
        return (logits > self._fitted.thresholds).astype(int)

    def predict_proba(self, texts: Any) -> np.ndarray:
        return self._fitted.task.link(self._logits(texts))

    def score(self, texts: Any, labels: Any, sample_weight: Any = None) -> float:
        """The share of texts whose labels are all right."""
        if self._fitted.task.has_thresholds:
            labels = in_memory.labelled(texts, labels, self._fitted.labels)[0].targets
        return float(super().score(texts, labels, sample_weight))


class EduceRegressor(RegressorMixin, _Estimator):
    """Predicts one or more numbers from concepts. Its parameters are the training flags."""

    def fit(self, texts: Any, values: Any, *, validation: tuple[Any, Any] | None = None) -> Self:
        train = _measurements(texts, values)
        columns = in_memory.column_names(values, train.targets.shape[1])
        held = _measurements(*validation, len(columns)) if validation else None
        self._predictor = self._train("regression", columns, train, held)
        return self

    def predict(self, texts: Any) -> np.ndarray:
        """A value per text, or a row of them if there are several columns."""
        values = self._fitted.task.link(self._logits(texts))
        return values[:, 0] if values.shape[1] == 1 else values


def _measurements(texts: Any, values: Any, columns: int | None = None) -> Examples:
    examples = in_memory.usable(*in_memory.measured(texts, values))
    if columns not in (None, examples.targets.shape[1]):
        raise UserError(f"Each row needs {columns} values, but has {examples.targets.shape[1]}.")
    return examples
