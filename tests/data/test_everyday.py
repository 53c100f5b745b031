"""Columns, levels, groups, rare classes and mails. The texts are model-written."""

import base64
import csv
import dataclasses
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest

from educe_jax.data import in_memory, messages, replies, splits, user_files
from educe_jax.data.examples import Examples
from educe_jax.data.tables import reading
from educe_jax.errors import UserError
from educe_jax.runtime.text import splitting
from educe_jax.runtime.text.normalising import normalise

EVERYDAY = Path(__file__).parents[1] / "fixtures/everyday"


def load(path, **flags):
    return user_files.load_corpus(user_files.FileOptions(train_file=str(EVERYDAY / path), **flags))


def texts(path, content=None, **flags):
    if content:
        path.write_text(content, "utf-8")
    return [text for text, _ in reading.read_texts(str(path), reading.TableOptions(**flags))]


def rows_of(name):
    with (EVERYDAY / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "read",
    [
        lambda path: texts(path, text_column="title,body"),
        lambda path: in_memory.as_texts(pandas.read_csv(path)[["title", "body"]]),
        lambda path: in_memory.as_texts(polars.read_csv(path), "Title,body"),
        lambda path: in_memory.as_texts([(r["title"], r["body"]) for r in rows_of(path)]),
    ],
)
def test_the_end_of_a_column_ends_a_sentence_and_counts_as_one_character(read):
    for text, row in zip(read(EVERYDAY / "title_body.csv"), rows_of("title_body.csv"), strict=True):
        pieces, _ = splitting.split(normalise(text), 100)
        spaced = f"{row['title']} {row['body']}"
        assert [spaced[one.start : one.end] for one in pieces] == [row["title"], row["body"]]


def test_a_list_of_words_is_one_sentence():
    assert in_memory.as_texts([["very", "good"]]) == ["very good"]


def test_a_frame_that_lacks_a_column_of_the_model_is_refused():
    frame = pandas.DataFrame({"subject": ["Refund"], "text": ["Please."]})
    assert in_memory.text_column_of(frame) == "subject,text"
    with pytest.raises(UserError, match="'subject'"):
        in_memory.as_texts(frame[["text"]], "subject,text")


def test_a_quotation_ends_with_its_column():
    columns = ["> old\nNew.\n-----Original Message-----\nold", "Subject"]
    (joined,) = in_memory.as_texts([columns])
    left = replies.without_quoted(joined)
    assert left.split() == ["New.", "Subject"] and len(left) == len(joined)


@pytest.mark.parametrize(
    ("name", "content", "taught", "expected"),
    [
        ("a.csv", "text,id,Subject\nb,1,a\n", "subject,text", ["a\u2029b"]),
        ("a.csv", "id,text\n1,b\n", "review", ["b"]),
        ("a.csv", "text,id\nb,1\n", "2", ["b"]),
        ("a.txt", "It came late.\nIt broke.\n", "subject,text", ["It came late.", "It broke."]),
        ("a.eml", "Subject: a\n\nb", "subject,text", ["a\n\nb"]),
    ],
)
def test_a_file_is_read_by_the_columns_of_training(tmp_path, name, content, taught, expected):
    assert texts(tmp_path / name, content, taught_column=taught) == expected


def test_columns_that_were_given_by_number_are_remembered_by_name():
    corpus = load("groups_train.csv", text_column="2,1", label_column="3", header=True)
    assert corpus.text_column == "text,customer"


def test_levels_are_joined():
    corpus, rows = load("levels.csv", label_column="area,issue"), rows_of("levels.csv")
    assert corpus.task == "classes" and "product > size" in corpus.labels
    for number, label in zip(corpus.train.rows, corpus.train.targets.argmax(1), strict=True):
        assert corpus.labels[label] == "{area} > {issue}".format(**rows[number - 2])


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["a,x", "a,", "b,1"], None, ("a", "a > x", "b > 1")),
        (["1,2", "2,3"], "classes", ("1 > 2", "2 > 3")),
        (["a,x", "b,"], "multilabel", ("a", "b", "x")),
        (["a,x", ",y"], None, "column 'top' is empty"),
        (["1,2", "2,3"], None, "--task=regression"),
        (["1,0", "0,1", "1,maybe"], None, "'maybe' is neither"),
    ],
)
def test_what_several_label_columns_mean(tmp_path, cells, task, labels):
    lines = [f"text {'abcdefghijkl'[at]},{cell}" for at, cell in enumerate(cells * 4)]
    (path := tmp_path / "a.csv").write_text("\n".join(["text,top,low", *lines]))
    if isinstance(labels, str):
        with pytest.raises(UserError, match=labels):
            load(path, label_column="top,low", task=task)
    else:
        assert load(path, label_column="top,low", task=task).labels == labels


def test_a_group_stays_on_one_side_of_every_split_and_fold():
    corpus, rows = load("groups_train.csv", group_column="customer"), rows_of("groups_train.csv")
    train, held = (
        [rows[number - 2]["customer"] for number in part.rows]
        for part in (corpus.train, corpus.validation)
    )
    assert len(set(held)) == 6 and not set(train) & set(held)
    assert corpus.validation.targets.any(0).all()
    folds = splits.folds_of_examples(corpus.train, 5, seed=3)
    assert len(set(zip(train, folds, strict=True))) == 14 and len(set(folds)) == 5


def test_copies_join_two_groups_but_a_stock_phrase_does_not_join_all():
    names = [f"firm {row // 2}" for row in range(78)] + ["", ""]
    inputs = [str(row) for row in range(80)]
    examples = Examples(["2", *inputs[1:]], np.zeros((80, 1)), groups=names)
    assert splits.groups_of_examples(examples).tolist()[:6] == [0, 0, 0, 0, 1, 1]
    thanks = [text if row % 2 else "Thanks" for row, text in enumerate(inputs)]
    assert len(set(splits.groups_of_examples(dataclasses.replace(examples, inputs=thanks)))) == 41


def test_a_missing_group_column_is_named():
    with pytest.raises(UserError, match="no filled column 'firm'"):
        load("groups_train.csv", group_column="firm")


def test_a_rare_class_is_held_out_and_the_other_rows_stay_where_they_were():
    now, before = load("rare_train.csv"), load("rare_train.csv", earlier_rules=True)
    rare = now.labels.index("safety")
    assert [one.validation.targets[:, rare].sum() for one in (before, now)] == [0, 1]
    assert set(before.validation.rows) < set(now.validation.rows)


@pytest.mark.parametrize("seed", range(5))
def test_each_label_of_four_rows_is_on_both_sides(seed):
    labels = np.repeat(np.arange(5), [200, 4, 5, 9, 2])
    examples = Examples(list(map(str, range(220))), np.eye(5, dtype=np.uint8)[labels])
    train, held = splits.hold_out(examples, 33, seed)
    assert held.targets.any(0).tolist() == [True] * 4 + [False] and train.targets.any(0).all()


def test_every_part_of_a_mail_is_read():
    said = "I was charged twice for this order."
    *english, korean = texts(EVERYDAY / "mail")
    assert english == [
        f"A question\n\n{said}",
        f"A question\n\n{said}\n\nSent through the help list.",
        f"A question\n\nHi,\n\n{said}",
    ]
    body = (EVERYDAY / "mail/korean.eml").read_bytes().partition(b"\n\n")[2]
    assert korean == f"A question\n\n{body.decode('cp949').strip()}"


def test_a_run_begun_before_reads_its_rows_as_it_did():
    assert texts(EVERYDAY / "mail", earlier_rules=True)[2] == "A question\n\nHi,"
    joined = texts(EVERYDAY / "title_body.csv", text_column="title,body", earlier_rules=True)
    assert joined[0] == "Wonderful food The waiter was rude to us."


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("GB2312", "gbk", "朱镕基"),
        ("x-sjis", "cp932", "①髙橋"),
        ("iso-8859-1", "cp1252", "“€5”"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("no-such-set", "utf-8", "café"),
    ],
)
def test_a_charset_is_read_as_mail_programs_mean_it(label, codec, text):
    raw = text.encode(codec)
    head = f"\nContent-Type: text/plain; charset={label}\n\n".encode()
    word = f"=?{label}?B?{base64.b64encode(raw).decode()}?=".encode()
    for subject in (word, raw):
        assert messages.mail_text(b"Subject: " + subject + head + raw) == f"{text}\n\n{text}"
