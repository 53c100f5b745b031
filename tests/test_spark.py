"""Scoring on real Spark, in local mode. It needs Java and the extra `spark`."""

import importlib.util
import shutil
import sys

import pytest

from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.runtime import saved
from educe_jax.workflows import exporting
from tests import planted, tiny_encoder
from tests.prototypes.test_end_to_end import LABELS, PROBLEMS, TEXTS

pytestmark = pytest.mark.skipif(
    not (shutil.which("java") and importlib.util.find_spec("pyspark")), reason="needs Spark"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(planted.ROOT))
        with SparkSession.builder.master("local[2]").config(map=options).getOrCreate() as session:
            yield session


def test_rows_get_the_models_answers_and_bad_ones_an_error(spark, tickets_export, tickets_run):
    from educe_jax.spark import score

    texts = [*PROBLEMS, "", "😀 I lost my password.\n\nThe bowl came cracked."]
    cells = [*(text.encode() for text in texts), None, b"\xff\xfe", b"a" * 1_000_001]
    frame = spark.createDataFrame(list(enumerate(cells)), "row int, raw binary")
    frame = frame.selectExpr("row", "cast(raw as string) as body")
    rows = score(frame, tickets_export, "body", 0.9).drop("body").orderBy("row").collect()
    records = EduceClassifier.load(tickets_export).with_target_accuracy(0.9).explain(texts)
    for row, record, text in zip(rows, records, texts, strict=False):
        assert (row.prediction, row.error) == (record["prediction"], None)
        assert row.probability == max(record["probabilities"].values())
        assert row.needs_review is record["needs_review"]
        present = {(c["id"], c["name"]) for c in record["concepts"] if c["present"]}
        assert {(reason.id, reason.name) for reason in row.reasons} == present
        assert all(text[reason.start : reason.end] == reason.excerpt for reason in row.reasons)
    assert [reason.leaning for reason in rows[-4].reasons] == ["account", "product"]
    for row, cause in zip(rows[len(texts) :], ["null", "utf-8", "1,000,000"], strict=True):
        assert row.prediction is None and cause in row.error
    for arguments, cause in [
        ((frame, tickets_export), "no column of strings"),
        ((frame, tickets_run / "model", "body"), "not an exported model"),
        ((frame.withColumnRenamed("row", "Error"), tickets_export, "body"), "already has"),
    ]:
        with pytest.raises(UserError, match=cause):
            score(*arguments)


def test_the_taught_columns_may_have_any_name_and_the_path_be_a_url(
    spark, tickets_export, tmp_path
):
    from educe_jax.spark import score

    folder = tmp_path / "my model"
    saved.save(
        planted.with_settings(saved.load(tickets_export), text_column="a.title,text"), folder
    )
    names = ["user.id", "a `b`", "twice", "twice", "a.title", "text"]
    cells = (1, 2, 3, 4, "My parcel is late", "I forgot my password")
    scored = score(spark.createDataFrame([cells], names), folder.as_uri())
    assert scored.columns[:7] == [*names, "prediction"]
    assert (row := scored.first())[:6] == cells
    assert [reason.excerpt for reason in row.reasons] == ["\u2029".join(cells[4:])]


@pytest.mark.parametrize("has_labels", [True, False])
def test_several_labels_and_values_have_typed_columns(spark, has_labels, tmp_path):
    from educe_jax.spark import score

    encoder = str(tiny_encoder.write(tmp_path / "tiny", TEXTS))
    targets = [[label] if has_labels else len(label) for label in LABELS]
    estimator = EduceClassifier if has_labels else EduceRegressor
    source = estimator(model="prototypes", vectors=encoder).fit(TEXTS, targets)
    saved.save(exporting.export(source._fitted, True), tmp_path / "light")
    frame = spark.createDataFrame([(text,) for text in TEXTS[:5]], "text string")
    records = estimator.load(tmp_path / "light").explain(TEXTS[:5])
    found = [row.prediction for row in score(frame, tmp_path / "light").collect()]
    assert found == [record["prediction"] for record in records]
