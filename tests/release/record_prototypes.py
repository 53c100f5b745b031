"""Records a release's prototype models, on a tiny encoder, as `record` does the other kinds.

python -m tests.release.record_prototypes tests/fixtures/release_VERSION
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests import programs, tiny_encoder
from tests.release import record, surface

COMMON = (
    "--model=prototypes --train_file=messages.csv --vectors=encoder --epochs=6 --batch_size=8 "
    "--steps_per_dispatch=2 --precision=float32 --noreport"
)
MODELS = {
    "classes": "--target_accuracy=0.6 --seed_concepts=post:parcel,courier",
    "multilabel": "--label_column=tags --task=multilabel",
    "regression": "--label_column=hours --task=regression --max_words=12",
}
CORRECTION = ("--rename=0:late post", "--drop=1", "--merge=2,3", "--ignore_words=refund")


def main(folder):
    folder.mkdir(exist_ok=True)
    record.write_json(folder / "surface.json", surface.describe())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        texts = record.write_messages()
        # A release that ignored the prompt must go on ignoring it.
        tiny_encoder.write("encoder", texts, prompts={"query": "a "}, default_prompt_name="query")
        for name, flags in MODELS.items():
            record.record_model(name, [*COMMON.split(), *flags.split()], folder / name)
        flags = json.loads((folder / "classes/expected.json").read_bytes())["flags"]
        record.record_checkpoint(flags, folder / "classes/unfinished")
        programs.run("correct", "--run=runs/classes", "--workdir=runs/corrected", *CORRECTION)
        record.record_answers("corrected", CORRECTION, folder / "corrected")
        shutil.copytree("encoder", folder / "inputs/encoder")
        shutil.copy("messages.csv", folder / "inputs")
        metrics = Path("runs/classes/metrics.json").read_text().replace(f"{Path.cwd()}/", "")
        record.write_json(folder / "classes/metrics.json", json.loads(metrics))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
