"""Which texts an export is checked on, and which precision is then written."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from educe_jax import UserError
from educe_jax.features.sentences import graph
from educe_jax.runtime import saved
from educe_jax.workflows import exporting, runs
from tests import planted, programs, tiny_encoder

PROBLEMS = {
    "billing": ["I was charged twice", "the invoice is wrong", "my refund never came"],
    "delivery": ["my parcel is late", "the courier left", "the box went astray"],
}
ENDINGS = [f"{a} {b}" for a in ("on", "since", "last", "this") for b in ("Monday", "May", "week")]
ROWS = [(f"{p} {end}.", label) for label, own in PROBLEMS.items() for p in own for end in ENDINGS]
TRAIN, VALIDATION, TEST = ROWS[::2], ROWS[1::4], ROWS[3::4]


@pytest.fixture(scope="module")
def model_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exporting")
    encoder = tiny_encoder.write(folder / "tiny", [text for text, _ in ROWS])
    flags = ["--model=prototypes", f"--vectors={encoder}", f"--workdir={folder}/run", "--noreport"]
    flags.append("--ablation=no_words")  # So that its answers hang on the encoder.
    for name, rows in {"train": TRAIN, "validation": VALIDATION, "test": TEST}.items():
        table = planted.write_table(folder / f"{name}.csv", ["text", "label"], rows)
        flags.append(f"--{name}_file={table}")
    runs.train(*programs.parse("train", *flags)[:3])
    return folder / "run/model"


@pytest.fixture
def export(run, model_dir, tmp_path, monkeypatch):
    """Runs the program, and gives the precision that it wrote and what it printed."""
    monkeypatch.setattr(exporting, "FEWEST_FOR_INT8", 10)

    def export(*flags, source=model_dir):
        printed = run("export", f"--model_dir={source}", f"--output={tmp_path}/light", *flags)
        return json.loads((tmp_path / "light/model.json").read_text())["exported"], printed

    return export


def test_it_is_checked_on_unseen_texts(model_dir):
    held_out = sorted(text for text, _ in VALIDATION + TEST)
    trained = TRAIN[0][0]
    assert sorted(exporting.held_out_texts(str(model_dir), [])) == held_out
    assert sorted(exporting.held_out_texts(str(model_dir), [trained])) == held_out
    assert exporting.held_out_texts(str(model_dir), [trained, "New.", " ", "New."]) == ["New."]


def test_int8_is_written_only_if_it_passes_or_is_asked_for(export, monkeypatch, tmp_path, caplog):
    product = graph._Graph._int8_product
    monkeypatch.setattr(
        graph._Graph,
        "_int8_product",
        lambda own, x, w: product(own, x, w._replace(steps=-50 * w.steps)),
    )
    with pytest.raises(UserError, match="under --min_agreement"):
        export("--precision=int8", "--min_agreement=1.0")
    assert not (tmp_path / "light").exists()
    precision, printed = export()
    assert precision == "float32" and "36 held-out texts" in printed and "In int8" in printed
    assert "In float32, 100.0% get the same prediction, 100.0% the same reasons" in printed
    assert export("--precision=int8")[0] == "int8" and "because you asked" in caplog.text


def test_int8_is_not_tried_without_enough_unseen_texts(export, model_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "REQUIRED", exporting.Agreement(0, 0, 0))
    alone = shutil.copytree(model_dir, tmp_path / "alone")
    few, many = (
        planted.write_table(tmp_path / f"{size}.csv", ["text", "label"], TEST[:size])
        for size in (9, 10)
    )
    assert export()[0] == export(f"--input={many}", source=alone)[0] == "int8"
    assert export(source=alone)[0] == export(f"--input={few}")[0] == "float32"


def test_nothing_is_written_if_float32_fails_too(export, planted_run, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "agreement", lambda *_: exporting.Agreement(1, 0.96, 1))
    with pytest.raises(UserError, match="Nothing was written"):
        export()
    with pytest.raises(UserError, match="Only a model of --model=prototypes can be exported"):
        export(source=planted_run / "model")
    assert not (tmp_path / "light").exists()


def test_flags_are_compared_even_without_a_target_accuracy(model_dir, monkeypatch):
    seen = []
    monkeypatch.setattr(
        exporting, "agreement", lambda _, *both: seen.extend(both) or exporting.REQUIRED
    )
    list(exporting.compared(saved.load(model_dir), ["My parcel is late."], ["float32"]))
    assert ["needs_review" in record for (record,) in seen] == [True, True]


def record(prediction="a", starts=(0, 9), needs_review=False, value=0.0):
    places = [{"start": start, "end": start + 5} for start in starts]
    concepts = [{"id": 0, "present": True, "excerpts": places}]
    answer = {"prediction": prediction, "logits": {"stars": value}}
    return answer | {"concepts": concepts, "needs_review": needs_review}


@pytest.mark.parametrize(
    ("changed", "count", "shares", "passes"),
    [
        (record("b"), 1, (0.99, 1, 1), True),
        (record("b"), 2, (0.98, 1, 1), False),
        (record(starts=[0]), 3, (1, 0.97, 1), True),
        (record(starts=[0]), 4, (1, 0.96, 1), False),
        (record(needs_review=True), 1, (1, 1, 0.99), True),
        (record(needs_review=True), 2, (1, 1, 0.98), False),
    ],
)
def test_each_of_the_three_shares_has_its_floor(changed, count, shares, passes):
    source = SimpleNamespace(task=SimpleNamespace(has_labels=True))
    found = [changed] * count + [record()] * (100 - count)
    agreement = exporting.agreement(source, [record()] * 100, found)
    assert (agreement, agreement.passes) == (shares, passes)


def test_a_value_is_the_same_within_a_tenth_of_its_spread():
    task = SimpleNamespace(has_labels=False)
    source = SimpleNamespace(task=task, labels=["stars"], scale=np.array([2.0]))
    found = [record(value=0.19), record(value=-0.21)]
    assert exporting.agreement(source, [record()] * 2, found) == (0.5, 1, 1)
