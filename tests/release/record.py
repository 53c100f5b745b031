"""Records a release: its public surface, tiny models and checkpoints, and their answers.

    python -m tests.release.record tests/fixtures/release_VERSION

Run it with that release's code, once. What it wrote stands for what users have saved.
"""

import contextlib
import csv
import importlib.resources
import json
import logging
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import tokenizers

from educe_jax import EduceClassifier, EduceRegressor
from tests import photo_fixtures, programs
from tests.release import surface

COMMON = (
    "--hidden_size=3 --epochs=6 --batch_size=8 --steps_per_dispatch=2 --precision=float32 "
    "--learning_rate=0.01 --head_learning_rate=0.05 --noreport"
)
TEXT = "--train_file=messages.csv --vectors=uncased --vector_scale=1"
MODELS = {
    "hub_table": f"{TEXT} --concepts=4 --ignore_words=the --dropout=0.1 --word_dropout=0.1",
    "lstm": f"{TEXT} --concepts=4 --encoder=lstm --vectors=cased --notune_vectors "
    "--estimator=score_function --nointercept --sample_at_test",
    "multilabel": f"{TEXT} --concepts=4 --label_column=tags --task=multilabel --vectors=words.txt",
    "regression": f"{TEXT} --concepts=4 --label_column=hours --task=regression --max_words=12",
    "rationale": f"{TEXT} --model=rationale --share_encoder --score_window=3",
    "dependent": f"{TEXT} --model=rationale --encoder=rcnn --generator=dependent",
    "hardkuma": f"{TEXT} --model=hardkuma",
    "attention": f"{TEXT} --model=attention",
    "baseline": f"{TEXT} --model=baseline",
    "photos": "--train_file=shapes --backbone=backbone --concepts=3",
}
UNFINISHED = ("hub_table", "rationale")
# Model-written, with what a later release might read differently: markup, case and scripts.
AWKWARD = {
    "My <b>card</b> was charged twice &amp; I want a re\u00adfund.<br>Thanks": "billing",
    "The COURIER lost my Parcel 📦, see https://example.com/track?id=7": "delivery",
    "I can’t log in: the ﬁle says “ＰＡＳＳＷＯＲＤ”\u200b expired, café 密码": "account",
}
TEXTS = [*AWKWARD, "Where is my parcel?", "Refund the invoice", "Password", ""]
PHOTOS = [f"photos/{shape}/0.png" for shape in photo_fixtures.SHAPES]


def main(folder):
    folder.mkdir()
    write_json(folder / "surface.json", surface.describe())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _write_inputs()
        for name, flags in MODELS.items():
            record_model(name, [*COMMON.split(), *flags.split()], folder / name)
        for name in ("uncased", "photos"):  # What the tests need to resume and to ask.
            shutil.copytree(name, folder / "inputs" / name)
        shutil.copy("messages.csv", folder / "inputs")


def record_model(name, flags, folder):
    programs.run("train", *flags, f"--workdir=runs/{name}")
    record_answers(name, flags, folder)
    if name in UNFINISHED:
        record_checkpoint(flags, folder / "unfinished")


def record_answers(name, flags, folder):
    shutil.copytree(f"runs/{name}/model", folder / "model")
    estimator = EduceRegressor if name == "regression" else EduceClassifier
    model, inputs = estimator.load(folder / "model"), PHOTOS if name == "photos" else TEXTS
    metrics = json.loads(Path(f"runs/{name}/metrics.json").read_bytes())
    expected = {
        "flags": flags,
        "estimator": estimator.__name__,
        "inputs": inputs,
        "predictions": model.predict(inputs).tolist(),
        "records": model.explain(inputs),
        "losses": [epoch["train_loss"] for epoch in metrics["history"]],
        "metric_keys": sorted(surface.key_paths(metrics)),
    }
    write_json(folder / "expected.json", expected)


def record_checkpoint(flags, folder):
    """Stops in the middle of the third epoch."""

    def interrupt(record):
        if record.getMessage().startswith("epoch 2 "):
            signal.raise_signal(signal.SIGTERM)

    handler = logging.Handler()
    handler.addFilter(interrupt)
    logging.getLogger("educe_jax").setLevel(logging.INFO)
    logging.getLogger("educe_jax").addHandler(handler)
    with contextlib.suppress(SystemExit):
        programs.run("train", *flags, "--workdir=unfinished", "--overwrite")
    logging.getLogger("educe_jax").removeHandler(handler)
    shutil.copytree("unfinished", folder, ignore=shutil.ignore_patterns("tensorboard", ".lock"))
    # Both hold this machine's paths, which nothing reads back.
    (folder / "run.json").write_text(
        (folder / "run.json").read_text().replace(f"{Path.cwd()}/", "")
    )
    for marker in folder.rglob("commit_success.txt"):
        marker.write_text("")


def write_messages():
    demo = (importlib.resources.files("educe_jax.data") / "demo.csv").read_text("utf-8")
    rows = [*list(csv.reader(demo.splitlines()))[1:94], *AWKWARD.items()]
    with open("messages.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["text", "label", "tags", "hours"])
        for text, label in rows:
            writer.writerow([text, label, label + ";question" * ("?" in text), 1.5 * len(label)])
    return [text for text, _ in rows]


def _write_inputs():
    texts, rng = write_messages(), np.random.default_rng(0)
    for name in ("uncased", "cased"):
        tokenizer = tokenizers.BertWordPieceTokenizer(lowercase=name == "uncased")
        tokenizer.train_from_iterator(texts, vocab_size=240, show_progress=False)
        Path(name).mkdir()
        tokenizer.save(f"{name}/tokenizer.json", pretty=False)
        table = rng.normal(size=(tokenizer.get_vocab_size(), 6)).astype(np.float32)
        tensors = {"embeddings.word_embeddings.weight": table}
        safetensors.numpy.save_file(tensors, f"{name}/model.safetensors")
    words = sorted({word for text in texts[:20] for word in text.split() if word.isalpha()})
    lines = (" ".join([word, *map("{:.3f}".format, rng.normal(size=6))]) for word in words)
    Path("words.txt").write_text("\n".join(lines))
    photo_fixtures.write_backbone("backbone", widths=(4, 4, 4, 8))
    photo_fixtures.write_class_photos("shapes")
    photo_fixtures.write_class_photos("photos", per_class=1, seed=1)


def write_json(path, value):
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
