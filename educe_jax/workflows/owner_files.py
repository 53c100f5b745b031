"""The two files that a prototype run leaves for the model's owner, who gives one of them back."""

import csv
import logging

from etils import epath

from educe_jax.config.definitions import Definitions, Topic, distinct
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus
from educe_jax.files import storage
from educe_jax.prototypes import suspects
from educe_jax.prototypes.editing import concept_file, edits
from educe_jax.report.escaping import spreadsheet_text
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.training import workdir

logger = logging.getLogger(__name__)

_LAST_FORMAT_WITHOUT_WORDS = 3


def read_concepts(path: str) -> Definitions:
    return completed(concept_file.read(path), path)


def completed(file: Definitions, path: str) -> Definitions:
    """A file of release 0.3 lacks the ignored words, and which topics are the owner's.

    If it lies in its run's folder, the run knows both.
    """
    run = storage.absolute(path).parent
    manifest = storage.read_json(run / workdir.MODEL_FOLDER / workdir.MANIFEST)
    if "topics" not in manifest or manifest["format_version"] > _LAST_FORMAT_WITHOUT_WORDS:
        return file
    found = [Topic(t["name"], tuple(t["examples"]), t["approved"]) for t in manifest["topics"]]
    made = storage.read_json(run / workdir.METRICS_FILE).get("correction", {}).get("edits", [])
    words = distinct([*file.ignore_words, *_listed(manifest["settings"]["ignore_words"])])
    return file.owned_unless(edits.untouched(found, made))._replace(ignore_words=words)


def further_words(file: Definitions, settings: Settings) -> str:
    """The words that the file ignores and the settings do not, as a flag would give them."""
    known = _listed(settings.ignore_words)
    if words := ", ".join(word for word in file.ignore_words if word not in known):
        logger.info("The concept file brings these ignored words: %s.", words)
    return words


def concepts_text(model: PrototypePredictor) -> str:
    settings = model.settings
    file = model.exported()._replace(
        ignore_words=_listed(settings.ignore_words),
        text_column=None if settings.text_column == "text" else settings.text_column,
        quoted_replies=settings.quoted_replies,
    )
    return concept_file.write(file)


def write_concepts(model: PrototypePredictor, path: storage.Location) -> None:
    with storage.atomic_file(path) as file:
        file.write(concepts_text(model))


def write(folder: epath.Path, model: PrototypePredictor, corpus: Corpus) -> int:
    """Returns the number of suspect rows. Rows held out of the training file are checked too."""
    write_concepts(model, folder / workdir.CONCEPT_FILE)
    rows = corpus.train
    rows = rows.joined(corpus.validation) if corpus.validation_was_held_out else rows
    found = suspects.find(model, rows, model.reader.encode(rows.inputs))
    with storage.atomic_file(folder / workdir.SUSPECTS_FILE) as file:
        writer = csv.writer(file)
        writer.writerow(suspects.Suspect._fields)
        for suspect in found:
            cells = (str(cell).encode(errors="replace").decode() for cell in suspect)
            writer.writerow(map(spreadsheet_text, cells))
    return len(found)


def _listed(words: str) -> tuple[str, ...]:
    return distinct(words.split(","))
