"""One CPU device, quick compilation, a private cache, and models trained once for many tests."""

import gc
import importlib.metadata
import os
import shutil
import sys
import tempfile
from pathlib import Path

import filelock
import jaxtyping
import pytest
from hypothesis import Phase, settings

import tests.shapes  # noqa: F401  For the hook below.

_TESTS = Path(__file__).parent
# What only `make test-all` runs, as prefixes of test ids. Each starts servers or many processes,
# or reads half a million rows.
_SLOW = (
    "tests/test_spark",
    "tests/data/published/test_topics.py::test_split_sizes[educe_jax.data.published.dbpedia",
    "tests/training/test_hosts.py",
    "tests/serving/test_walkthrough.py",
    "tests/test_manual.py::test_the_tutorial",
)
_ASKING_THE_REAL_ENCODER = (
    "tests/prototypes/test_scales.py",
    "tests/prototypes/test_editing.py",
    "tests/prototypes/test_end_to_end.py",
    "tests/prototypes/test_exported.py",
    "tests/serving/test_page.py",
    "tests/serving/test_review.py",
)

# Before JAX starts. Child processes inherit all of it.
if "PYTEST_XDIST_WORKER" not in os.environ:  # The workers share one cache.
    _CACHE = tempfile.TemporaryDirectory(prefix="educe-tests-")
    os.environ["EDUCE_CACHE"] = _CACHE.name
_SHARED = Path(os.environ["EDUCE_CACHE"])
os.environ["JAX_NUM_CPU_DEVICES"] = "1"
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Compiling is most of the suite's time. Entries are named by their program, so none goes stale.
_KEPT = _TESTS.parent / ".pytest_cache"
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(_KEPT / "compiled"))
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
# The older emitters compile twice as fast. XLA aborts at a flag that its version lacks.
if importlib.metadata.version("jaxlib").startswith("0.10."):
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
# Where Python is told to keep no bytecode, each process would spend seconds on JAX's source.
if sys.dont_write_bytecode:
    sys.dont_write_bytecode = False
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.pycache_prefix = os.environ["PYTHONPYCACHEPREFIX"] = str(_KEPT / "bytecode")
gc.set_threshold(100_000)  # Tracing makes so many objects that collecting took a tenth of the time.

# Every call in the maths checks its arguments and result against their annotated shapes.
jaxtyping.install_import_hook(
    ["educe_jax.models", "educe_jax.runtime.prototypes.maths"], "tests.shapes.checked"
)

# Shrinking a failure would run the encoder for many minutes.
_PHASES = Phase.explicit, Phase.generate
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, phases=_PHASES
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(_SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def no_checkpoints(monkeypatch):
    """For a test that resumes nothing. Writing a checkpoint takes longer than a tiny epoch."""
    monkeypatch.setattr("educe_jax.training.checkpoints.Checkpoints.save", lambda *_: None)


@pytest.fixture(scope="session")
def planted_files(tmp_path_factory):
    from tests import planted

    return planted.write_files(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="session")
def planted_run(planted_files, tmp_path_factory):
    """The workdir of a finished run on the planted corpus."""
    from tests import planted

    workdir = tmp_path_factory.mktemp("run")
    planted.train(planted_files, workdir, report=True)
    return workdir


@pytest.fixture(scope="session")
def predictor(planted_run):
    from educe_jax.runtime import saved

    return saved.load(planted_run / "model")


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a program's flag parsing and `main` in this process, and returns what it prints."""
    from tests import programs

    monkeypatch.setattr("experiments.program.tune_process", lambda *_: None)
    monkeypatch.setattr("experiments.program.tune_for_prediction", lambda _: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run_program(name, *arguments):
        programs.run(name, *arguments)
        return capsys.readouterr().out

    return run_program


@pytest.fixture(scope="session")
def tickets_run(tmp_path_factory):
    """The workdir of the prototype model's demo, on the real default encoder."""
    from educe_jax.workflows import runs
    from tests import programs

    workdir = _SHARED / "tickets"
    with filelock.FileLock(_SHARED / "tickets.lock"):  # The first worker trains it for all.
        if not (workdir / "metrics.json").exists():
            flags = "--flagfile=demo_prototypes.flags", f"--workdir={workdir}"
            runs.train(*programs.parse("train", *flags)[:3])
        return shutil.copytree(workdir, tmp_path_factory.mktemp("tickets"), dirs_exist_ok=True)


@pytest.fixture(scope="module", autouse=True)
def _quick_encoder(request):
    """Spares the modules that question the tickets' model most of the real encoder's work."""
    with pytest.MonkeyPatch.context() as patch:
        if request.node.nodeid in _ASKING_THE_REAL_ENCODER:
            from tests import quick_encoder

            quick_encoder.remember_batches(patch)
            if request.node.nodeid == "tests/prototypes/test_end_to_end.py":
                request.getfixturevalue("tickets_run")  # Before its rounding could change.
                quick_encoder.shrink_batches(patch)
        yield


@pytest.fixture(scope="session")
def tickets_export(tickets_run, tmp_path_factory):
    """The folder of that model's int8 export."""
    from educe_jax.runtime import saved
    from educe_jax.workflows import exporting

    folder = tmp_path_factory.mktemp("exported") / "light"
    saved.save(exporting.export(saved.load(tickets_run / "model"), is_int8=True), folder)
    return folder


@pytest.fixture(scope="module")  # While it lives, its event loop keeps others from running.
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
