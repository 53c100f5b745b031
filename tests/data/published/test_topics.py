import numpy as np
import pytest

from educe_jax.data import published
from educe_jax.data.examples import Examples
from educe_jax.data.published import agnews, dbpedia, topics
from educe_jax.errors import UserError


def balanced(rows, classes):
    labels = np.repeat(np.arange(classes), rows // classes)
    return Examples([str(row) for row in range(rows)], np.eye(classes, dtype=np.uint8)[labels])


def test_text_is_title_and_description_in_file_order(write, write_topics, data_dir):
    write_topics()
    rows = [
        '\ufeff"4","Café ""Zoë"", reopened","A second\\network of  shops"\r',
        "",
        '"2",""," No title"',
    ]
    write("ag_news/test.csv", rows)
    corpus = published.load("agnews", data_dir)
    assert corpus.task == "classes"
    assert corpus.test.inputs == ['Café "Zoë", reopened A second network of  shops', "No title"]
    assert [corpus.labels[i] for i in corpus.test.targets.argmax(1)] == ["Sci/Tech", "Sports"]
    assert corpus.test.targets.dtype == np.uint8
    assert corpus.test.annotations is None


def test_dbpedia_keeps_backslashes(write, write_topics, data_dir):
    write_topics("dbpedia", classes=14, train=5)
    write("dbpedia/test.csv", ['"14","A\\B"," A novel."', '"9","Elm"," A village."'])
    corpus = published.load("dbpedia", data_dir)
    assert corpus.test.inputs == ["A\\B A novel.", "Elm A village."]
    assert [corpus.labels[i] for i in corpus.test.targets.argmax(1)] == ["WrittenWork", "Village"]


def test_a_subset_is_stratified_and_reported(write_topics, data_dir, caplog):
    write_topics()
    corpus = published.load("agnews", data_dir)
    assert corpus.validation.targets.sum(0).tolist() == [2, 2, 2, 2]
    assert len({*corpus.train.inputs, *corpus.validation.inputs}) == 40
    for split in (corpus.train, corpus.validation):
        assert [int(text[0]) - 1 for text in split.inputs] == split.targets.argmax(1).tolist()
    assert "AG News files are a subset: 32 / 8 / 8" in caplog.text


@pytest.mark.parametrize(
    ("module", "rows", "test_rows", "sizes"),
    [
        (agnews, 120_000, 7_600, (84_000, 24_000, 7_600)),
        (dbpedia, 560_000, 70_000, (56_000, 56_000, 7_000)),
        (agnews, 30_000, 7_600, (26_000, 4_000, 7_600)),
    ],
)
def test_split_sizes(module, rows, test_rows, sizes, monkeypatch):
    classes = len(module.SOURCE.labels)
    monkeypatch.setattr(topics, "read", lambda rows, classes, **_: balanced(rows, classes))
    splits = module.SOURCE.read(rows, test_rows)
    for split, size in zip(splits, sizes, strict=True):
        assert split.targets.sum(0).tolist() == [size // classes] * classes
    assert set(splits[0].inputs).isdisjoint(splits[1].inputs)


@pytest.mark.parametrize(
    "line", ['"0","a","b"', '"5","a","b"', '"x","a","b"', '"1","a"', '"1","a","unclosed']
)
def test_a_malformed_line_is_named(line, write, write_topics, data_dir):
    write_topics()
    write("ag_news/test.csv", ['"1","a","b"', "", line])
    with pytest.raises(UserError, match=r"test\.csv, line 3: expected three CSV fields"):
        published.load("agnews", data_dir)


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "is empty"), (b'"1","caf\xe9","b"', "line 1: .* UTF-8")]
)
def test_an_unreadable_file_is_named(content, message, write):
    path = write("train.csv", [])
    path.write_bytes(content)
    with pytest.raises(UserError, match=rf"train\.csv.*{message}"):
        topics.read(path, 4)
