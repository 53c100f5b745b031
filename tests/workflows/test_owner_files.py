"""What a concept file brings back to a run: its ignored words, and whose each topic is."""

import json
import shutil

import pytest
import yaml

from educe_jax import EduceClassifier, UserError
from educe_jax.config.definitions import Definitions, Entry, Topic
from educe_jax.data import sources
from educe_jax.prototypes.editing import concept_file
from educe_jax.runtime import saved
from educe_jax.training import workdir
from educe_jax.workflows import owner_files, preparing, runs
from tests import planted, programs, tiny_encoder

TEXTS = [
    f"The Acme {thing} was {how}."
    for how in ("good", "fine", "great", "bad", "poor", "awful")
    for thing in ("soup", "bread", "wine", "room", "bed", "view", "staff", "music", "pool", "bar")
]
LABELS = ["yes"] * 30 + ["no"] * 30


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A run that ignores two words, and the flags that gave it its data."""
    folder = tmp_path_factory.mktemp("taught")
    rows = [("text", "label"), *zip(TEXTS, LABELS, strict=True)]
    (folder / "a.csv").write_text("\n".join(map(",".join, rows)))
    encoder = tiny_encoder.write(folder / "encoder", TEXTS)
    flags = (
        "--model=prototypes",
        f"--train_file={folder}/a.csv",
        f"--vectors={encoder}",
        "--noreport",
    )
    own = "--ignore_words=Acme,No. 1", f"--workdir={folder}/a"
    runs.train(*programs.parse("train", *flags, *own)[:3])
    return folder / "a", flags


def old_run(folder, topics, edits=()):
    """The parts of a finished run of release 0.3 that matter here. Returns its concept file."""
    (folder / "model").mkdir(parents=True)
    listed = [{"name": name, "examples": [f"The {name}."], "approved": False} for name in topics]
    manifest = {"format_version": 3, "topics": listed, "settings": {"ignore_words": "Acme,AP"}}
    (folder / "model/model.json").write_text(json.dumps(manifest))
    (folder / "metrics.json").write_text(json.dumps({"correction": {"edits": edits}}))
    numbered = [own | {"concepts": [{"id": n, "leaning": "for"}]} for n, own in enumerate(listed)]
    (path := folder / "concepts.yaml").write_text(yaml.safe_dump({"topics": numbered}))
    return path


def test_training_from_the_file_keeps_the_words_and_adds_those_given(taught):
    (home, flags), path = taught, str(taught[0] / "concepts.yaml")
    vectors = programs.parse("train", *flags)[1].vectors
    model = EduceClassifier(model="prototypes", vectors=vectors, concept_file=path)
    model.set_params(ignore_words="very, Acme").fit(TEXTS, LABELS)
    model.write_concepts(again := home.parent / "again.yaml")
    assert yaml.safe_load(again.read_text())["ignore_words"] == ["very", "Acme", "No. 1"]
    with_words, without = model.predict_proba(["No. 1 soup was very bad.", "soup was bad."])
    assert with_words == pytest.approx(without)


def test_correcting_takes_the_words_of_the_model_the_file_and_the_flag(taught, run, tmp_path):
    file = yaml.safe_load((taught[0] / "concepts.yaml").read_text()) | {"ignore_words": "was, the"}
    (path := tmp_path / "edited.yaml").write_text(yaml.safe_dump(file))
    flags = f"--run={taught[0]}", f"--concept_file={path}", "--ignore_words=very", "--noreport"
    run("correct", *flags, f"--workdir={tmp_path}/b")
    words = concept_file.read(str(tmp_path / "b/concepts.yaml")).ignore_words
    assert words == ("Acme", "No. 1", "was", "the", "very")
    assert saved.load(tmp_path / "b/model").reader.tokenizer.words("The Acme bed was") == ["bed"]


def test_an_old_file_in_its_runs_folder_gets_the_rest_from_the_run(tmp_path):
    edits = ["Added “bar”", "Renamed “x” to “bed”", "Reopened “soup”"]
    path = old_run(tmp_path / "a", ["soup", "bar", "bed", "wine"], edits)
    path.write_text(path.read_text().replace("The wine.", "My own words."))
    file = owner_files.read_concepts(str(path))
    assert file.ignore_words == ("Acme", "AP")
    assert [topic.name for topic in file.topics if topic.approved is False] == ["soup"]
    moved = owner_files.read_concepts(str(shutil.copy(path, tmp_path)))
    assert not moved.ignore_words and [own.approved for own in moved.topics] == [False] * 4


def test_the_topics_that_training_replaces_are_named(taught, tmp_path, caplog):
    topics = [
        Topic(name, (f"The {name}.",), approved, False, (Entry("for", number),))
        for number, (name, approved) in enumerate({"bar": True, "bed": False, "pool": None}.items())
    ]
    (path := tmp_path / "a.yaml").write_text(concept_file.write(Definitions(tuple(topics))))
    data, settings, *_ = programs.parse("train", *taught[1], f"--concept_file={path}")
    preparing.prepare(sources.load_corpus(data, 0), settings)
    assert "training replaces them: 'bed'." in caplog.text


def test_a_run_that_release_0_3_began_from_a_file_resumes_as_it_began(taught, run, tmp_path):
    path = old_run(tmp_path / "a", ["soup", "bar"])
    flags = *taught[1], f"--concept_file={shutil.copy(path, tmp_path)}", f"--workdir={tmp_path}/b"
    run("train", *flags)
    (tmp_path / "b" / workdir.METRICS_FILE).unlink()
    record = json.loads((tmp_path / "b" / workdir.RUN_FILE).read_text())
    hashes = record["data_hashes"]
    with (tmp_path / "concepts.yaml").open("a") as file:
        file.write("discover: false\n")
    with pytest.raises(UserError, match="differs in the concept file's data"):
        run("train", *flags)

    hashes |= {"concept file": hashes.pop("concept file's")[::-1], "validation": "cut otherwise"}
    record["settings"]["concept_file"] = str(path)
    (tmp_path / "b" / workdir.RUN_FILE).write_text(json.dumps(record))
    run("train", *flags, f"--concept_file={path}")
    assert saved.load(tmp_path / "b/model").settings.ignore_words == ""


def test_an_order_number_stops_the_run_and_is_not_cut_off(taught, run, tmp_path):
    path = planted.ROOT / "tests/fixtures/everyday/hash.yaml"
    with pytest.raises(UserError, match=r"line 4: '#1234 never arrived\.' .* Put quotes"):
        run("train", *taught[1], f"--concept_file={path}", f"--workdir={tmp_path}")
