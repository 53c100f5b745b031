import pandas
import pytest

from educe_jax.data.splits import validation_size
from educe_jax.data.user_files import FileOptions, load_corpus, load_examples
from educe_jax.errors import UserError


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(content.encode())
        return str(tmp_path / name)

    return write


def load_whole(path, **options):
    return load_corpus(FileOptions(train_file=path, validation_file=path, **options))


def test_validation_size():
    assert [validation_size(n) for n in (2, 1000, 1_000_000)] == [1, 150, 4000]


def test_classes_with_a_held_out_split_skips_and_overlap(write, caplog):
    rows = "".join(f"text {n},{'NA' if n % 2 else '007'}\n" for n in range(40))
    train = write("train.csv", f"text,label\n{rows},NA\nunlabelled,\n")
    test = write("test.tsv", "Label\tText\nNA\ttext 1\n007\tnew\n")
    corpus = load_corpus(FileOptions(train_file=train, test_file=test))
    assert (corpus.task, corpus.labels) == ("classes", ("007", "NA"))
    assert (len(corpus.train), corpus.validation.targets.sum(0).tolist()) == (34, [3, 3])
    assert corpus.train.targets[:, 1].tolist() == [int(t[5:]) % 2 for t in corpus.train.inputs]
    assert corpus.test.targets.tolist() == [[0, 1], [1, 0]]
    assert "skipped 2 of 42 rows" in caplog.text and "1 of 2 texts" in caplog.text


def test_rare_labels_get_a_warning_with_their_counts(write, caplog):
    load_whole(write("a.csv", "text,label\n" + "a,post\n" * 5 + "b,bill\n" * 4))
    assert "or are typos: 'bill' (4)." in caplog.text


def test_headerless_multilabel_needs_its_task(write):
    path = write("a.tsv", "so sad\t27\nwell well\t4,27\n")
    with pytest.raises(UserError, match="a.tsv, row 2, column '2'.*--task=multilabel"):
        load_whole(path, text_column="1", label_column="2")
    corpus = load_whole(path, text_column="1", label_column="2", task="multilabel")
    assert (corpus.labels, corpus.train.targets.tolist()) == (("4", "27"), [[0, 1], [1, 1]])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_lists_as_pandas_saves_them(tmp_path, suffix):
    frame = pandas.DataFrame({"text": ["a", "b", "c"], "label": [["x", "y, z"], ["x"], []]})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "a.parquet")
    corpus = load_whole(str(tmp_path / f"a.{suffix}"), task="multilabel")
    assert corpus.labels == ("x", "y, z")
    assert corpus.train.targets.tolist() == [[1, 1], [1, 0], [0, 0]]


def test_regression_with_decimal_commas_and_gaps(write):
    path = write("a.csv", "text;Taste;Price\na;1,5;1.200,5\nb;n/a;3\nc;2;4\n")
    corpus = load_whole(path, task="regression", label_column="taste,price")
    assert corpus.labels == ("Taste", "Price")
    assert corpus.train.targets.dtype == "float64"
    assert corpus.train.targets.tolist() == [[1.5, 1200.5], [2, 4]]


@pytest.mark.parametrize("label_column", [None, "b,a"])
def test_examples_follow_the_models_column_order(write, label_column):
    path = write("a.csv", "b,text,a\n0.25,x,0.5\n")
    examples = load_examples(path, FileOptions(label_column=label_column), "ratings", ["a", "b"])
    assert examples.targets.tolist() == [[0.5, 0.25]]


def test_folder_per_class(write, tmp_path):
    for name in ["pos/1.txt", "neg/deep/2.txt", "README.md"]:
        write(name, name)
    corpus = load_whole(str(tmp_path))
    assert corpus.labels == ("neg", "pos")
    assert list(corpus.train.inputs) == ["neg/deep/2.txt", "pos/1.txt"]
    assert corpus.train.targets.tolist() == [[1, 0], [0, 1]]


def test_unseen_label_names_file_and_row(write):
    path = write("test.csv", "text,label\na,pos\n\nb,meh\n")
    with pytest.raises(UserError, match="test.csv, row 4, column 'label': the label 'meh'"):
        load_examples(path, FileOptions(), "classes", ["neg", "pos"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_column": "kind"}, "--label_column.*2: 'label'"),
        ({"label_column": "text"}, "different columns"),
        ({"label_column": "label,n", "task": "multilabel"}, "'z' is neither 0 nor 1.*regression"),
        ({"label_column": "n"}, "but has 1"),
        ({"label_column": "gap"}, "no row with both"),
        ({"label_separator": "|"}, "--task=multilabel"),
        ({"task": "regression"}, "row 2, column 'label': 'x' is not a finite number"),
    ],
)
def test_mistakes_name_their_cause(write, options, message):
    with pytest.raises(UserError, match=message):
        load_whole(write("a.csv", "text,label,n,gap\na,x,1,\nb,z,1,\n"), **options)
