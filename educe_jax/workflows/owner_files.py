"""The two files that a prototype run leaves for the model's owner."""

import csv

from etils import epath

from educe_jax.data.examples import Corpus
from educe_jax.files import storage
from educe_jax.prototypes import concept_file, suspects
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.report.escaping import spreadsheet_text
from educe_jax.training import workdir


def write_concepts(model: PrototypePredictor, path: storage.Location) -> None:
    with storage.atomic_file(path) as file:
        file.write(concept_file.write(model.exported()))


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
