import json

import pytest

from educe_jax.data import published
from educe_jax.errors import UserError

REVIEW = {
    "x": ["golden", "hue", "", ",", "smells", "of", "pine"],
    "y": [0.9, 0.7, 0.5, 0.3, 0.1],
    **{"0": [[0, 3]], "1": [[4, 7]], "2": [], "3": [], "4": [[0, 1], [6, 7]]},
}


@pytest.fixture(autouse=True)
def reviews(write):
    for stem in ("260k", "aspect0", "aspect1", "aspect2"):
        write(f"beer/reviews.{stem}.train.txt.gz", [f"0.1 0.2 0.3 0.4 1.0\ttrain  {stem} "])
        write(f"beer/reviews.{stem}.heldout.txt.gz", [f"0.6 0.7 0.8 0.9 0.0\theldout {stem}"])
    write("beer/annotations.json", [json.dumps(REVIEW)])


def test_all_five_ratings(data_dir):
    corpus = published.load("beer", data_dir)
    assert corpus.task == "ratings"
    assert corpus.labels == ("appearance", "smell", "palate", "taste", "overall")
    assert (corpus.train.inputs, corpus.validation.inputs) == (["train 260k"], ["heldout 260k"])
    assert corpus.train.targets.tolist() == [[0.1, 0.2, 0.3, 0.4, 1.0]]
    assert corpus.train.annotations is None and corpus.validation.annotations is None
    (text,), (marks,) = corpus.test.inputs, corpus.test.annotations
    assert text == "golden hue , smells of pine"
    assert {name: [text[start:end] for start, end in marks[name]] for name in marks} == {
        "appearance": ["golden hue"],
        "smell": ["smells of pine"],
        "palate": [],
        "taste": [],
        "overall": ["golden", "pine"],
    }


@pytest.mark.parametrize(
    ("aspect", "stem", "ratings", "spans"),
    [
        ("appearance", "aspect0", [0.1, 0.6, 0.9], [(0, 10)]),
        ("smell", "aspect1", [0.2, 0.7, 0.7], [(13, 27)]),
        ("palate", "aspect2", [0.3, 0.8, 0.5], []),
    ],
)
def test_one_aspect_has_its_own_files_and_column(aspect, stem, ratings, spans, data_dir):
    corpus = published.load("beer", data_dir, aspect)
    splits = corpus.train, corpus.validation, corpus.test
    assert corpus.labels == (aspect,)
    assert corpus.train.inputs == [f"train {stem}"]
    assert [split.targets.item() for split in splits] == ratings
    assert corpus.test.annotations == [{aspect: spans}]


def test_vectors_may_read_every_training_file_but_nothing_held_out(write, data_dir):
    others = ["train 260k", "heldout aspect1", "Golden hue, smells of pine", "a new one"]
    write("beer/reviews.aspect2.train.txt.gz", [f"0 0 0 0 0\t{text}" for text in others])
    write("beer/reviews.aspect0.train.txt.gz", []).unlink()
    corpus = published.load("beer", data_dir, "smell")
    assert corpus.unlabelled() == ["train 260k", "train aspect1", "a new one"]


def test_aspects_with_equal_files_are_cached_apart(write, data_dir):
    for split in ("train", "heldout"):
        content = write(f"beer/reviews.aspect0.{split}.txt.gz", ["0.1 0.2 0 0 0\tok"]).read_bytes()
        write(f"beer/reviews.aspect1.{split}.txt.gz", []).write_bytes(content)
    assert published.load("beer", data_dir, "appearance").train.targets.item() == 0.1
    assert published.load("beer", data_dir, "smell").train.targets.item() == 0.2


@pytest.mark.parametrize("line", ["0 0 0 0\tok", "0 0 0 0 4.5\tok", "0 0 0 0 nan\tok", "no tab"])
def test_a_malformed_review_is_named(line, write, data_dir):
    write("beer/reviews.260k.train.txt.gz", [line])
    with pytest.raises(UserError, match=r"260k\.train\.txt\.gz, line 1: expected five ratings"):
        published.load("beer", data_dir)


@pytest.mark.parametrize("fault", [{"0": [[5, 8]]}, {"0": [[-1, 2]]}, {"x": [1]}, {"y": None}])
def test_a_malformed_annotation_is_named_but_not_shown(fault, write, data_dir):
    write("beer/annotations.json", [json.dumps({**REVIEW, "raw": "some_user", **fault})])
    with pytest.raises(UserError, match=r"annotations\.json, line 1") as caught:
        published.load("beer", data_dir)
    assert "some_user" not in str(caught.value)


def test_a_cut_off_archive_is_named(write, data_dir):
    path = write("beer/reviews.260k.train.txt.gz", ["0 0 0 0 0\tok"])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match=r"Cannot read .*260k\.train"):
        published.load("beer", data_dir)


def test_it_is_never_downloaded():
    with pytest.raises(UserError, match=r"aspect1\.train\.txt\.gz.* DIR/beer .*never downloaded"):
        published.load("beer", None, "smell")


def test_an_unknown_aspect_lists_the_choices(data_dir):
    with pytest.raises(UserError, match="all, appearance, smell, palate, but is 'taste'"):
        published.load("beer", data_dir, "taste")
