import pytest

from educe_jax.data.published import askubuntu
from educe_jax.data.published.askubuntu import Query, Questions, TrainingQuery
from educe_jax.errors import UserError


@pytest.fixture(autouse=True)
def questions(write):
    texts = ["1\tno sound\tafter update", "2\tmute speakers\t", "3\twifi\tdrops"]
    write("askubuntu/text_tokenized.txt.gz", texts)
    write("askubuntu/train_random.txt", ["1\t2\t3 2"])
    write("askubuntu/dev.txt", ["2\t1\t3 1\t7.5 2"])
    write("askubuntu/test.txt", ["3\t\t1 2\t1.5 0.25"])


def test_empty_fields_keep_their_place(data_dir):
    assert askubuntu.load(data_dir) == Questions(
        titles={"1": "no sound", "2": "mute speakers", "3": "wifi"},
        bodies={"1": "after update", "2": "", "3": "drops"},
        train=[TrainingQuery("1", ["2"], ["3", "2"])],
        validation=[Query("2", ["1"], ["3", "1"], [7.5, 2.0])],
        test=[Query("3", [], ["1", "2"], [1.5, 0.25])],
    )


@pytest.mark.parametrize("line", ["2\t1\t3 1\t7.5", "2\t1\t3\tnan", "2\t1\t3"])
def test_a_malformed_query_is_named(line, write):
    with pytest.raises(UserError, match=r"queries\.txt, line 1"):
        askubuntu.read_queries(write("queries.txt", [line]))


@pytest.mark.parametrize(
    ("name", "line"), [("train_random.txt", "1\t2\t9"), ("test.txt", "1\t\t9\t1")]
)
def test_a_question_without_text_is_named(name, line, write, data_dir):
    write(f"askubuntu/{name}", [line])
    with pytest.raises(UserError, match=f"{name} names the question 9"):
        askubuntu.load(data_dir)


def test_missing_files_are_named(write, data_dir):
    write("askubuntu/train_random.txt", []).unlink()
    with pytest.raises(UserError, match=r"put train_random\.txt in .*askubuntu\. .*github"):
        askubuntu.load(data_dir)
