"""Records a release: tiny models, exports, concept files and runs, and the models' answers.

    python -m tests.release.record tests/fixtures/release_VERSION

Run it with that release's code, once. What it wrote stands for what users have saved.
"""

import contextlib
import csv
import itertools
import json
import logging
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import yaml

from educe_jax import EduceClassifier, EduceRegressor
from tests import programs, tiny_encoder

COMMON = "--train_file=reviews.csv --text_column=text --vectors=encoder --precision=float32"
PROTOTYPES = f"{COMMON} --model=prototypes"
SUBJECTS = f"{PROTOTYPES} --label_column=subject"
MODELS = {
    "subjects": f"{SUBJECTS} --target_accuracy=0.9",
    "scale": f"{PROTOTYPES} --label_column=tone --noreport",
    "multilabel": f"{PROTOTYPES} --label_column=tags --task=multilabel --noreport",
    "regression": f"{PROTOTYPES} --label_column=score --task=regression --noreport",
    "tuned": f"{SUBJECTS} --tune_layers=1 --tune_epochs=4 --tune_learning_rate=0.003 --noreport",
    "educe": f"{COMMON} --model=educe --label_column=subject --concepts=4 --hidden_size=3 "
    "--epochs=4 --noreport",
}
CORRECTION = "--concept_file=edited.yaml --ignore_words=Marlow,honestly --noreport"
EXPORTS = {
    "float32": ("corrected", "float32"),
    "tuned_float32": ("tuned", "float32"),
    "int8": ("scale", "int8"),
}
UNFINISHED = {
    "plain": f"{SUBJECTS} --noreport",
    "tuned": MODELS["tuned"],
    "from_file": f"{SUBJECTS} --concept_file=edited.yaml --noreport",
}

# All the texts here are model-written.
THINGS = {
    "food": ["soup", "pasta", "dessert", "bread"],
    "room": ["bed", "shower", "carpet", "window"],
    "staff": ["waiter", "manager", "porter", "receptionist"],
}
OPINIONS = (["awful", "dreadful", "disappointing"], ["lovely", "excellent", "wonderful"])
OPENINGS = ["", "", "", "Hello there. ", "We stayed at the Marlow. "]
PRICES = ["The bill came to more than we expected.", "Parking costs extra."]
CORRECTED_CLAUSE = "The breakfast tray was late."
TEXTS = [
    "The soup was lovely.",
    "The bed was dreadful, but the waiter was wonderful.",
    "The pasta was excellent and the manager was awful.",
    "The soup and the bread were disappointing.",
    "Lovely dessert, dreadful carpet",
    "Although the shower was awful, the porter was lovely; we left early. Parking costs extra.",
    "Hello there.\n\nThe window was dreadful. The carpet was awful.\n\nThe bread was lovely.\nSam",
    "The Marlow soup was honestly lovely.",
    "The manager was wonderful.",
    "The bed was wonderful.",
    CORRECTED_CLAUSE,
    "The <b>soup</b> was AWFUL &amp; the des\u00adsert wasn’t ｌｏｖｅｌｙ 😞 https://example.com/a?b=7",
    "Hello there.",
    "Kind regards, Sam",
    "N/A",
    "Jupiter has dozens of moons, and most of them are tiny.",
    "Die Suppe war kalt, aber der Kellner war nett. 密码",
    "12345",
    "",
]


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        tiny_encoder.write("encoder", write_reviews(), layers=2)
        for name, flags in MODELS.items():
            programs.run("train", *flags.split(), f"--workdir={name}")
            record_model(f"{name}/model", flags, folder / name)
        copy_run("subjects", folder / "subjects")

        write_edited_concepts("subjects/concepts.yaml", "edited.yaml")
        programs.run("correct", "--run=subjects", "--workdir=corrected", *CORRECTION.split())
        record_model("corrected/model", CORRECTION, folder / "corrected")

        for name, (source, precision) in EXPORTS.items():
            flags = f"--model_dir={source}/model --input=reviews.csv --precision={precision}"
            programs.run("export", *flags.split(), "--text_column=text", f"--output={name}")
            record_model(name, flags, folder / name)

        for name, flags in UNFINISHED.items():
            train_until_third_epoch(flags, f"unfinished/{name}")
            copy_run(f"unfinished/{name}", folder / "unfinished" / name)
        write_json(folder / "unfinished/flags.json", {n: f.split() for n, f in UNFINISHED.items()})

        shutil.copytree("encoder", folder / "inputs/encoder")
        for name in ("reviews.csv", "edited.yaml"):
            shutil.copy(name, folder / "inputs")


def write_reviews():
    """Each review has two opinions on one subject. Returns the texts."""
    rng, rows = random.Random(0), []
    for subject in list(THINGS) * 60:
        likes = [rng.randrange(2), rng.randrange(2)]
        first, second = (
            f"{thing} was {rng.choice(OPINIONS[liked])}"
            for thing, liked in zip(rng.sample(THINGS[subject], 2), likes, strict=True)
        )
        joint = rng.choice([". The", " and the" if likes[0] == likes[1] else ", but the"])
        text, tags = f"{rng.choice(OPENINGS)}The {first}{joint} {second}.", subject
        if rng.random() < 0.3:
            text, tags = f"{text}\n\n{rng.choice(PRICES)}", f"{subject};price"
        tone = ["negative", "mixed", "positive"][sum(likes)]
        rows.append([text, subject, tone, tags, 10 + 35 * sum(likes) + rng.randrange(10)])
    with open("reviews.csv", "w", newline="", encoding="utf-8") as file:
        header = ["text", "subject", "tone", "tags", "score"]
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return [text for text, *_ in rows]


def write_edited_concepts(source, target):
    """Renames and approves a topic, merges two concepts, ignores topics and corrects a clause."""
    file = yaml.safe_load(Path(source).read_bytes())
    entries = [entry for topic in file["topics"] for entry in topic.get("concepts", [])]
    kept, merged = next(
        (one, other)
        for one, other in itertools.combinations(entries, 2)
        if one["leaning"] == other["leaning"]
    )
    merged["id"] = kept["id"]
    file["topics"][0] |= {"name": "Café", "approved": True}
    file["topics"][-1]["ignore"] = True
    greetings = ["Hello there.", "Kind regards"]
    file["topics"].append({"name": "Greetings", "ignore": True, "examples": greetings})
    leaning = file["topics"][0]["concepts"][0]["leaning"]
    file["corrections"] = [{"text": CORRECTED_CLAUSE, "topic": "Café", "leaning": leaning}]
    Path(target).write_text(yaml.safe_dump(file, allow_unicode=True, sort_keys=False), "utf-8")


def record_model(source, flags, folder):
    shutil.copytree(source, folder / "model")
    estimator = EduceRegressor if "--task=regression" in flags else EduceClassifier
    model = estimator.load(folder / "model")
    expected = {
        "flags": flags.split(),
        "estimator": estimator.__name__,
        "inputs": TEXTS,
        "predictions": model.predict(TEXTS).tolist(),
        "records": model.explain(TEXTS),
    }
    write_json(folder / "expected.json", expected)


def train_until_third_epoch(flags, workdir):
    def interrupt(record):
        if record.getMessage().startswith("epoch 2 "):
            signal.raise_signal(signal.SIGTERM)

    handler, logger = logging.Handler(), logging.getLogger("educe_jax")
    handler.addFilter(interrupt)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with contextlib.suppress(SystemExit):
        programs.run("train", *flags.split(), f"--workdir={workdir}")
    logger.removeHandler(handler)
    assert not Path(workdir, "metrics.json").exists(), "The run was not interrupted."


def copy_run(workdir, folder):
    """Without this machine's name and paths. The data is then found in the current folder."""
    left_out = shutil.ignore_patterns("tensorboard", ".lock")
    shutil.copytree(workdir, folder, ignore=left_out, dirs_exist_ok=True)
    for path in [*folder.glob("*.json"), *folder.glob("*.html")]:
        path.write_bytes(path.read_bytes().replace(f"{Path.cwd()}/".encode(), b""))
    for marker in folder.rglob("commit_success.txt"):
        marker.write_text("")


def write_json(path, value):
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
