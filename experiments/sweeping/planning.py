"""Gives each run its flags, and a folder that depends only on what it trains."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.training.workdir import METRICS_FILE
from experiments import program
from experiments.sweeping import stamps
from experiments.sweeping.spec import Flags, Row

_STAMP_FILE = "stamp.json"
_KINDS = (DataOptions, Settings)
_DEFAULTS = {field.name: field.default for kind in _KINDS for field in dataclasses.fields(kind)}


@dataclasses.dataclass(frozen=True)
class Run:
    label: str
    candidate: str
    settings: Settings
    flags: Flags
    folder: Path
    stamp: stamps.Stamp = dataclasses.field(compare=False)

    def write_stamp(self) -> None:
        storage.write_json(self.folder / _STAMP_FILE, self.stamp)

    def read_stamp(self) -> stamps.Stamp:
        """That of whatever is in the folder. It is empty if no sweep left one."""
        return storage.read_json(self.folder / _STAMP_FILE)

    @property
    def metrics_file(self) -> Path:
        return self.folder / METRICS_FILE

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.label, self.candidate, f"seed {self.settings.seed}"]))


@dataclasses.dataclass(frozen=True)
class Plan:
    workdir: Path
    seeds: Sequence[int]
    train_flags: Flags = ()
    data_dir: str | None = None

    def runs(self, row: Row) -> list[Run]:
        try:
            return [self._run(row, name, seed) for name in row.candidates for seed in self.seeds]
        except (UserError, flags.Error) as error:
            raise UserError(f"In the row {row.label!r}: {error}") from error

    def _run(self, row: Row, candidate: str, seed: int) -> Run:
        # Recipes are expanded now, so that editing one during a sweep cannot mislabel a run.
        arguments = (
            *program.expand([*row.candidates[candidate], *self.train_flags]),
            *([f"--data_dir={self.data_dir}"] if self.data_dir else []),
            f"--seed={seed}",
        )
        data, settings, others = _parse(arguments)
        values = dataclasses.asdict(settings) | dataclasses.asdict(data)
        name = f"{_slug(data, settings)}-{_digest(values, others)}"
        folder = self.workdir / "runs" / name
        return Run(row.label, candidate, settings, arguments, folder, stamps.of(data, settings))


def _parse(arguments: Flags) -> tuple[DataOptions, Settings, list[str]]:
    """Other flags are left for the trainer to judge, since their declarations import JAX."""
    values = flags.FlagValues()
    for kind in _KINDS:
        program.define_flags(kind, values)
    _, *others = values(["train", *arguments], known_only=True)
    return program.from_flags(DataOptions, values), program.from_flags(Settings, values), others


def _slug(data: DataOptions, settings: Settings) -> str:
    source = Path(data.train_file).stem[:40] if data.train_file else data.dataset
    parts = (source, data.aspect, settings.model, settings.ablation, f"seed{settings.seed}")
    return "-".join(re.sub(r"\W", "_", p) for p in parts if p and p not in ("all", "none"))


def _digest(values: dict[str, Any], others: list[str]) -> str:
    """Without the defaults, so that neither spelling one out nor a new flag orphans a run."""
    changed = {k: v for k, v in values.items() if v != _DEFAULTS[k] and k != "data_dir"}
    return hashlib.sha256(json.dumps([changed, others], sort_keys=True).encode()).hexdigest()[:10]
