import collections
import csv
import importlib.resources

import pytest


@pytest.fixture(scope="module")
def rows():
    with (importlib.resources.files("educe_jax.data") / "demo.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_classes_are_balanced(rows):
    assert all(list(row) == ["text", "label"] for row in rows)
    counts = collections.Counter(row["label"] for row in rows)
    assert counts == {"billing": 80, "delivery": 80, "account": 80, "product": 80}


def test_messages_are_short(rows):
    assert [row["text"] for row in rows if not 8 <= len(row["text"].split()) <= 35] == []


def test_no_message_is_a_near_copy_of_another(rows):
    seen = []
    for row in rows:
        words = set(row["text"].lower().split())
        assert all(len(words & other) / len(words | other) < 0.8 for other in seen), row["text"]
        seen.append(words)
