"""A review of a run's topics: the edits so far, what they change, and saving them."""

import itertools
import re
import uuid
from typing import Any

import numpy as np
from etils import epath

from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.evaluation.assessment import Assessment
from educe_jax.files import storage
from educe_jax.prototypes.editing import changes, edits
from educe_jax.report import wording
from educe_jax.runtime.prototypes.output import passes_floors
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.workflows import corrected_runs, editing, owner_files, runs, unsaved

_CLAUSES_A_PAGE, _CONTEXT = 25, 120


class Review:
    """It is not safe to use from two threads at once.

    Attributes:
        version: It changes with the model, so that a page can tell whether it is up to date.
    """

    def __init__(self, run: str, given: sources.DataOptions) -> None:
        self.home, self._source = storage.absolute(run), corrected_runs.Finished.open(run, given)
        model, corpus = editing.editable(self._source.predictor), self._source.corpus
        self._editor = editing.Editor(model, corpus.train, corpus.validation)
        made = self._source.metrics.get("correction", {}).get("edits", [])
        self._found = edits.untouched(model.exported().topics, made)
        self._edits: list[edits.Edit] = []
        self._models = {0: model}  # By the number of edits. Restoring leaves a gap.
        self._saved, self.unsaved = model, unsaved.Unsaved(self.home)
        self.version = uuid.uuid4().hex

    @property
    def model(self) -> PrototypePredictor:
        return self._models[len(self._edits)]

    def apply(self, edit: edits.Edit) -> None:
        self._go_to([*self._edits, edit], self._edited(self.model, edit))

    def undo(self) -> None:
        kept = self._edits[:-1]
        for count, edit in enumerate(kept):
            if count + 1 not in self._models:
                self._models[count + 1] = self._edited(self._models[count], edit)
        self._go_to(kept, self._models[len(kept)])

    def restore(self, name: str) -> None:
        """Goes on from the edits that an earlier review left in this file."""
        if self.unsaved.path:
            raise UserError("First save or undo the edits that you have made since.")
        path = self._offered(name)
        file = owner_files.read_concepts(str(path)).owned_unless(self._found)
        model = self._editor.rebuild(file)
        self._edits = unsaved.edits_in(path)
        self._models = {0: self._editor.model, len(self._edits): model}
        self.unsaved.take_over(path)
        self.version = uuid.uuid4().hex

    def discard(self, name: str) -> None:
        self._offered(name).unlink()

    def state(self) -> dict[str, Any]:
        """All that the page shows, but for the clauses."""
        first, model, held = self._editor.model, self.model, self._editor.validation
        file, metric = model.exported(), model.task.main_score
        before, after = (Assessment(m, held, self._editor.held).scores for m in (first, model))
        answers = editing.changed_answers(first, model, list(held.inputs))
        for change in answers["examples"]:
            change |= {key: wording.prediction(change[key]) for key in ("before", "after")}
        return {
            "topics": [
                topic._asdict() | {"concepts": [entry._asdict() for entry in topic.concepts]}
                for topic in file.topics
            ],
            "leanings": (tags := model.sides.tags(model.labels)),
            "towards": dict(zip(tags, model.sides.names(model.labels), strict=True)),
            "score": {"name": metric, "before": before[metric], "after": after[metric]},
            "answers": answers,
            "warnings": changes.warnings(model, first.file),
            "edits": [edit.describe() for edit in self._edits],
            "is_saved": self.unsaved.path is None,
            "offers": [
                {"name": path.name, "edits": [edit.describe() for edit in unsaved.edits_in(path)]}
                for path in self.unsaved.others()
            ],
            "free_name": unsaved.beside(self.home, "reviewed").name,
            "version": self.version,
        }

    def clauses(self, name: str, start: int) -> dict[str, Any]:
        """A page of a topic's training clauses, the least sure first and the corrected last."""
        model, builder = self.model, self._editor.builder
        names, (examples, clauses) = [own.name for own in model.file.topics], builder.learner.train
        if name not in names:
            raise UserError(f"There is no topic {name!r}.")
        reading = builder.read(model.topics)
        counts = passes_floors(model.topics, clauses, reading)
        rows = np.flatnonzero((reading.topic == names.index(name)) & counts)
        rows = rows[np.lexsort([reading.lead[rows], reading.is_corrected[rows]])]
        distinct = {clauses.texts[clauses.ids[row]]: row for row in rows.tolist()}
        tags, text_of = model.sides.tags(model.labels), clauses.text_of_word()

        def shown(clause: str, row: int) -> dict[str, Any]:
            text, (first, last) = examples.inputs[text_of[row]], clauses.ranges[clauses.ids[row]]
            return {
                "text": clause,
                "before": "…" * int(first > _CONTEXT) + text[max(first - _CONTEXT, 0) : first],
                "after": text[last : last + _CONTEXT] + "…" * int(last + _CONTEXT < len(text)),
                "leaning": tags[reading.side[row]],
                "is_corrected": bool(reading.is_corrected[row]),
            }

        page = itertools.islice(distinct.items(), start, start + _CLAUSES_A_PAGE)
        return {"total": len(distinct), "clauses": list(itertools.starmap(shown, page))}

    def save(self, name: str) -> epath.Path:
        """As a new run beside the reviewed one."""
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise UserError("Name the new run with letters, digits, spaces, dots and dashes.")
        if (home := self.home.parent / name).exists():
            raise UserError(f"{home} exists already. Choose another name.")
        target, facts = runs.RunOptions(workdir=str(home)), {"edits": self.state()["edits"]}
        with runs.claimed(target):
            try:
                corrected_runs.write(self._source, self.model, facts, home, target)
            except storage.failures(UserError):
                home.rmtree(missing_ok=True)  # Half a run would hold on to its name and its space.
                raise
        self._saved = self.model
        self.unsaved.remove()
        return home

    def _edited(self, model: PrototypePredictor, edit: edits.Edit) -> PrototypePredictor:
        return self._editor.rebuild(edit.apply(model.exported()).owned_unless(self._found))

    def _go_to(self, made: list[edits.Edit], model: PrototypePredictor) -> None:
        """The disk comes first, so that the page never shows what a crash would lose."""
        if model is self._saved or model is self._editor.model:
            self.unsaved.remove()
        else:
            self.unsaved.write(owner_files.concepts_text(model), made)
        earlier = {count: own for count, own in self._models.items() if count < len(made)}
        self._edits, self._models = made, earlier | {len(made): model}
        self.version = uuid.uuid4().hex

    def _offered(self, name: str) -> epath.Path:
        if (path := self.home.parent / name) not in self.unsaved.others():
            raise UserError(f"There are no unsaved edits in {name!r}.")
        return path
