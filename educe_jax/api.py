"""The scikit-learn estimators. See docs/python.md."""

import copy
import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from educe_jax.config.settings import Settings
from educe_jax.data import in_memory
from educe_jax.data.examples import Examples
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import answer
from educe_jax.runtime import deferred, explanations, saved
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import TASKS, Logits, Task
from educe_jax.workflows import deployment

Concept = int | str  # An id or a name.

_SHOWN_IN_NOTEBOOK = 20


class Explanation(dict[str, Any]):
    """The record that `educe predict` writes for `text`. A notebook renders it.

    >>> model.explain(["I was charged twice."])[0]["prediction"]
    'billing'
    """

    def __init__(self, text: str, record: Mapping[str, Any]) -> None:
        super().__init__(record)
        self.text = text

    def _repr_html_(self) -> str:
        return answer.explanation_html(self.text, self)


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


def _estimating() -> Any:
    """All that needs JAX, which an exported model does without."""
    return deferred.load("workflows.estimating")


def _taking_texts(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def called(self: Any, *given: Any, **named: Any) -> Any:
        for names in (("texts", "X"), ("labels", "values", "y"))[len(given) :]:
            given += tuple(named.pop(name) for name in names if name in named)
        return method(self, *given, **named)

    return called


class _Estimator(_Parameters, TransformerMixin, BaseEstimator):
    _predictor: Predictor

    def __init_subclass__(cls, **options: Any) -> None:
        """scikit-learn and its users call the texts X, and the labels or values y."""
        super().__init_subclass__(**options)
        for name in ("fit", "predict", "predict_proba", "score", "transform", "fit_transform"):
            if hasattr(cls, name):
                setattr(cls, name, _taking_texts(getattr(cls, name)))

    def fit(
        self,
        texts: Any,
        labels: Any,
        *,
        validation: tuple[Any, Any] | None = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Trains the model. Without `validation=(texts, labels)`, it holds out some rows.

        Rows with the same value in `groups`, such as a customer, stay on one side of every split.
        Lists of labels, or a matrix of zeros and ones, make a classifier's task multi-label.
        """
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(Settings)}
        given["text_column"] = given["text_column"] or in_memory.text_column_of(texts)
        settings = Settings(**given)
        task, columns = self._task(in_memory.as_texts(texts, settings.text_column), labels)
        names = tuple(map(str, columns))
        read = functools.partial(_read, settings, TASKS[task], names)
        held = read(*validation) if validation else None
        rows = read(texts, labels, groups, sample_weight)
        predictor = _estimating().fit(settings, task, names, rows, held)
        label_values = tuple(columns) if predictor.task.has_labels else ()
        self._predictor = dataclasses.replace(predictor, label_values=label_values)
        return self

    def transform(self, texts: Any) -> np.ndarray:
        """The matrix of texts by concepts: 1 where a concept is present.

        >>> model.transform(["Where is my parcel?"]).shape
        (1, 12)
        """
        return self._fitted.presence(self._encode(texts)).astype(int)

    def explain(self, texts: Any, force: Mapping[Concept, bool] | None = None) -> list[Explanation]:
        """One explanation per text. `force` sets concepts on or off, for a what-if prediction.

        The records share their constant parts, so copy one before you change it.

        >>> (record,) = model.explain(["Where is my parcel?"])
        >>> [concept["name"] for concept in record["concepts"] if concept["present"]]
        ['Late parcel']
        """
        inputs = self._texts(texts)
        # A copy of the predictor, so that no two calls share a dict that their caller may change.
        records = explanations.explain(self._fitted.compiled_copy(), inputs, force)
        return _Explanations(map(Explanation, inputs, records))

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """The scores and trust checks that metrics.json holds for a split.

        >>> model.evaluate(test_texts, test_labels)["accuracy"]
        """
        return _estimating().evaluate(self._fitted, self._examples(texts, labels))

    def patterns(self, texts: Any) -> list[dict[str, Any]]:
        """Each set of concepts met in the texts, with its prediction and support.

        >>> model.patterns(texts)[0]
        {'concepts': [3], 'prediction': 'delivery', 'support': 61}
        """
        decision = self._fitted.concepts_in(self._encode(texts))
        return _estimating().pattern_table(self._fitted, decision)

    def rename_concepts(self, names: Mapping[Concept, str]) -> Self:
        """A copy of the model with these concepts renamed.

        >>> model = model.rename_concepts({3: "late parcels"})
        """
        return self._corrected({"renamed": names})

    def drop_concepts(
        self, concepts: Sequence[Concept], texts: Any = None, labels: Any = None, **split: Any
    ) -> Self:
        """A copy without these concepts, fitted anew to the examples.

        EDUCE needs them. A prototype model takes them as `merge_concepts` does.

        >>> model = model.drop_concepts([7, "bylines"], texts, labels)
        """
        return self._corrected({"dropped": list(concepts)}, texts, labels, **split)

    def merge_concepts(
        self, concepts: Sequence[Concept], texts: Any = None, labels: Any = None, **split: Any
    ) -> Self:
        """A copy in which these prototype concepts are one, under the name of the first.

        With the rows that `fit` had, and as `split` its `validation` and `groups`, it is fitted
        anew. Without them, their weights are averaged, and with a target accuracy every text needs
        review until you `recalibrate`.

        >>> model = model.merge_concepts(["late parcels", 5], texts, labels)
        """
        return self._corrected({"merged": [concepts]}, texts, labels, **split)

    def ignoring_words(
        self, words: Sequence[str], texts: Any = None, labels: Any = None, **split: Any
    ) -> Self:
        """A copy that never sees these words. It takes examples as `drop_concepts` does.

        >>> model = model.ignoring_words(["Reuters", "AP"])
        """
        listed = words if isinstance(words, str) else ", ".join(words)
        return self._corrected({"ignored": listed}, texts, labels, **split)

    def write_concepts(self, path: storage.Location) -> None:
        """Writes a prototype model's topics as a concept file, to edit.

        >>> model.write_concepts("concepts.yaml")
        """
        _estimating().write_concepts(self._fitted, path)

    def with_concepts(self, path: storage.Location, texts: Any, labels: Any, **split: Any) -> Self:
        """A copy with this file's topics and corrections. It needs rows as `merge_concepts` does.

        >>> model = model.with_concepts("concepts.yaml", texts, labels)
        """
        return self._corrected({"path": os.fspath(path)}, texts, labels, **split)

    def swap_terms(self, texts: Any, groups: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
        """For each group of interchangeable terms, where swapping them changes the answer.

        >>> model.swap_terms(texts, [["he", "she"], ["London", "Lagos"]])[0]["changed_share"]
        """
        return _estimating().check_swaps(self._fitted, self._texts(texts), groups)

    def save(self, path: storage.Location) -> None:
        """Writes a folder that opens offline. It replaces an earlier model, but nothing else.

        >>> model.save("tickets-model")
        """
        saved.save(self._fitted, path)

    @classmethod
    def load(cls, path: storage.Location) -> Self:
        """Opens a folder from `save`, or the `model` folder of a run.

        >>> model = EduceClassifier.load("runs/tickets/model")
        """
        predictor = saved.load(path)
        is_classifier = predictor.task.has_labels
        if is_classifier != issubclass(cls, ClassifierMixin):
            other = "EduceClassifier" if is_classifier else "EduceRegressor"
            raise UserError(f"{path} holds another kind of model. Use {other}.load.")
        return cls(**dataclasses.asdict(predictor.settings))._wrapping(predictor)

    @property
    def concept_names_(self) -> list[str]:
        """The concepts' names, in the order of their ids and of the columns of `transform`."""
        return list(self._fitted.concept_names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The concepts' names, for a scikit-learn pipeline."""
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

    def _task(self, texts: list[str], labels: Any) -> tuple[str, Sequence[Any]]:
        """The task's name, and its labels or columns."""
        raise NotImplementedError

    def _corrected(
        self,
        changes: dict[str, Any],
        texts: Any = None,
        labels: Any = None,
        validation: tuple[Any, Any] | None = None,
        groups: Any = None,
    ) -> Self:
        rows = None if texts is None else self._examples(texts, labels, groups)
        held = self._examples(*validation) if validation else None
        return self._wrapping(_estimating().correct(self._fitted, rows, held, **changes))

    def _wrapping(self, predictor: Predictor) -> Self:
        changed = copy.copy(self)
        changed._predictor = predictor
        return changed

    def _texts(self, texts: Any) -> list[str]:
        return in_memory.as_texts(texts, self._fitted.settings.text_column)

    def _encode(self, texts: Any) -> Encoded:
        return self._fitted.reader.encode(self._texts(texts))

    def _logits(self, texts: Any) -> Logits:
        return self._fitted.decide(self._encode(texts)).logits

    def _examples(self, texts: Any, labels: Any, groups: Any = None) -> Examples:
        model = self._fitted
        return _read(model.settings, model.task, model.labels, texts, labels, groups)


class EduceClassifier(ClassifierMixin, _Estimator):
    """Predicts a class, or several labels, from concepts. Its parameters are the training flags.

    >>> model = EduceClassifier(model="prototypes").fit(texts, labels)
    >>> model.predict(["I was charged twice."])
    array(['billing'], dtype='<U8')
    """

    def recalibrate(self, texts: Any, labels: Any) -> Self:
        """A copy whose probabilities are calibrated on these rows, which it has not learnt from.

        >>> model = model.recalibrate(recent_texts, recent_labels)
        """
        return self._wrapping(deployment.calibrate(self._fitted, self._examples(texts, labels)))

    def with_target_accuracy(self, accuracy: float | None) -> Self:
        """A copy whose explanations have `needs_review`, so that the rest reach this accuracy.

        >>> model.with_target_accuracy(0.97).explain(["Hmm."])[0]["needs_review"]
        True
        """
        return self._wrapping(self._fitted.with_target(accuracy))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return np.array(self._fitted.label_values or self._fitted.labels)

    def predict(self, texts: Any) -> np.ndarray:
        """A label per text; if multi-label, a matrix of zeros and ones over `classes_`."""
        logits = self._logits(texts)
        if self._fitted.task.is_exclusive:
            return self.classes_[logits.argmax(1)]
        return (logits > self._fitted.thresholds).astype(int)

    def predict_proba(self, texts: Any) -> np.ndarray:
        """The matrix of texts by `classes_` that holds each label's probability."""
        return self._fitted.task.link(self._logits(texts))

    def score(self, texts: Any, labels: Any, sample_weight: Any = None) -> float:
        """The share of texts whose labels are all right."""
        if self._fitted.task.has_thresholds:
            labels = in_memory.labelled(texts, labels, self._fitted.labels)[0].targets
        return float(super().score(texts, labels, sample_weight))

    def _task(self, texts: list[str], labels: Any) -> tuple[str, Sequence[Any]]:
        return in_memory.find_classes(labels)


class EduceRegressor(RegressorMixin, _Estimator):
    """Predicts one or more numbers from concepts. Its parameters are the training flags.

    >>> model = EduceRegressor(model="prototypes").fit(reviews, stars)
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared. A table's columns are matched by name."""
        return float(super().score(X, in_memory.in_order(y, self._fitted.labels), sample_weight))

    def predict(self, texts: Any) -> np.ndarray:
        """A value per text, or a row of them if there are several columns."""
        values = self._fitted.task.link(self._logits(texts))
        return values[:, 0] if values.shape[1] == 1 else values

    def _task(self, texts: list[str], labels: Any) -> tuple[str, Sequence[Any]]:
        examples, _ = in_memory.measured(texts, labels)
        return "regression", in_memory.column_names(labels, examples.targets.shape[1])


def _read(
    settings: Settings,
    task: Task,
    columns: Sequence[str],
    texts: Any,
    labels: Any,
    groups: Any = None,
    sample_weight: Any = None,
) -> Examples:
    texts = in_memory.as_texts(texts, settings.text_column)
    if task.has_labels:
        examples, is_known = in_memory.labelled(texts, labels, columns)
    else:
        examples, is_known = in_memory.measured(texts, in_memory.in_order(labels, columns))
    if (found := examples.targets.shape[1]) != len(columns):
        raise UserError(f"Each row needs {len(columns)} values, but has {found}.")
    return in_memory.usable(examples, is_known, sample_weight, groups)
