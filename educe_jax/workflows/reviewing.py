"""A review of a run's topics: the edits so far, what they change, and saving them."""

import functools
import re
import uuid
from typing import Any

from etils import epath

from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prototypes.editing import changes, edits
from educe_jax.report import wording
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.workflows import corrected_runs, editing, owner_files, runs, unsaved
from educe_jax.workflows.listing import Listing


class Review:
    """It is not safe to use from two threads at once.

    Attributes:
        version: It changes with the model, so that a page can tell whether it is up to date.
        step: What a save is doing. Any thread may read it.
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
        self._before = self._editor.assess(model)
        self._listing = functools.lru_cache(1)(lambda shown: Listing(self._editor.builder, shown))
        self.version, self.step = uuid.uuid4().hex, ""

    @property
    def model(self) -> PrototypePredictor:
        return self._models[len(self._edits)]

    @property
    def listing(self) -> Listing:
        return self._listing(self.model)

    def warm_up(self) -> None:
        """Reads the rows and compiles a refit, so that the first edit need not wait."""
        self._editor.refit(self.model.exported())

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
        model, after = self.model, self._editor.assess(self.model)
        metric, tags = model.task.main_score, model.sides.tags(model.labels)
        answers = editing.changed_answers(self._before, after)
        for change in answers["examples"]:
            change |= {key: wording.prediction(change[key]) for key in ("before", "after")}
        return {
            "topics": [
                topic._asdict() | {"concepts": [entry._asdict() for entry in topic.concepts]}
                for topic in model.exported().topics
            ],
            "names": model.concept_names,
            "shares": self.listing.shares(),
            "leanings": tags,
            "towards": dict(zip(tags, model.sides.names(model.labels), strict=True)),
            "score": {
                "name": metric,
                "before": self._before.scores[metric],
                "after": after.scores[metric],
            },
            "answers": answers,
            "warnings": changes.warnings(model, self._editor.model.file),
            "edits": [edit.describe() for edit in self._edits],
            "is_saved": self.unsaved.path is None,
            "offers": [
                {"name": path.name, "edits": [edit.describe() for edit in unsaved.edits_in(path)]}
                for path in self.unsaved.others()
            ],
            "free_name": unsaved.beside(self.home, "reviewed").name,
            "version": self.version,
        }

    def save(self, name: str) -> epath.Path:
        """As a new run beside the reviewed one."""
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise UserError("Name the new run with letters, digits, spaces, dots and dashes.")
        if (home := self.home.parent / name).exists():
            raise UserError(f"{home} exists already. Choose another name.")
        target, self.step = runs.RunOptions(workdir=str(home)), "Comparing the answers."
        facts = {"edits": [edit.describe() for edit in self._edits]}
        tell = functools.partial(setattr, self, "step")
        with runs.claimed(target):
            try:
                corrected_runs.write(self._source, self.model, facts, home, target, tell)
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
        earlier = {count: kept for count, kept in self._models.items() if count < len(made)}
        self._edits, self._models = made, earlier | {len(made): model}
        self.version = uuid.uuid4().hex

    def _offered(self, name: str) -> epath.Path:
        if (path := self.home.parent / name) not in self.unsaved.others():
            raise UserError(f"There are no unsaved edits in {name!r}.")
        return path
