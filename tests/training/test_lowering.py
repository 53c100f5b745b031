"""Every model's steps lower for a TPU and a GPU, and hold nothing that would keep one waiting.

`jax.export` needs no device for that. It does not compile or run the result.
"""

import re
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from educe_jax.config import defaults, kinds
from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.config.settings import Settings
from educe_jax.data import sources
from educe_jax.features.batches import Dispatch
from educe_jax.features.photos import regions
from educe_jax.models.encoders import backbones
from educe_jax.models.interface import Schedule, Words
from educe_jax.models.networks import build_model
from educe_jax.models.rationales.retrieval import Retrieval
from educe_jax.networks import inference
from educe_jax.tasks import TASKS
from educe_jax.training import loop, step
from educe_jax.workflows import fitting, preparing
from tests import photo_fixtures, planted, tiny_encoder

LENGTHS, SCHEDULE = np.array([7, 3], np.int32), Schedule(4, 2)
NO_REQUESTS = np.zeros((1, 2), np.int32)
NETWORKS = {
    "educe": {"dropout": 0.1},
    "educe with many concepts": {"concepts": 13, "encoder": "none"},
    "educe as printed": {"estimator": "score_function", "encoder": "lstm", "sample_at_test": True},
    "photos": {"backbone": "any"},
    "baseline": {"model": "baseline"},
    "rationale": {"model": "rationale", "score_window": 3},
    "dependent rationale": {
        "model": "rationale",
        "encoder": "rcnn",
        "generator": "dependent",
        "sparsity_weight": 0.01,
    },
    "hardkuma": {"model": "hardkuma"},
    "attention": {"model": "attention"},
}
# These only tell the compiler how arrays are laid out. Any other call needs a kernel on the device.
ANNOTATIONS = re.compile(r"Sharding|SPMD\w+|xla\.sdy\.\w+")


def lowered(function, *arguments):
    """A module with the code for both platforms. The export itself refuses a host callback."""
    # Anew, since a jitted function remembers the branches that it took for the CPU.
    fresh = jax.jit(lambda *given: function(*given))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jax.default_backend", lambda: "tpu")
        return jax.export.export(fresh, platforms=["tpu", "cuda"])(*arguments).mlir_module()


def faults(module):
    calls = re.findall(r'custom_call @"?([\w.]+)', module)
    float64 = re.findall(r"[x<](f64)>", module)
    return {*float64, *(call for call in calls if not ANNOTATIONS.fullmatch(call))}


def test_float64_is_caught():
    with jax.enable_x64(True):
        module = lowered(lambda x: (x * np.ones(3)).astype("f"), np.ones(3, "f"))
    assert faults(module) == {"f64"}


def test_a_host_callback_is_caught():
    with pytest.raises((NotImplementedError, ValueError), match="(?i)callback"):
        lowered(lambda x: jax.pure_callback(np.sin, x, x), np.ones(3, "f"))


def test_a_call_that_only_a_cpu_has_is_caught():
    def cholesky(matrix):
        return jax.ffi.ffi_call("lapack_spotrf_ffi", matrix)(matrix)

    assert faults(lowered(cholesky, np.eye(3, dtype="f"))) == {"lapack_spotrf_ffi"}


def assert_lowers(model, settings, texts_per_example=()):
    optimizer = step.make_optimizer(settings, SCHEDULE)
    words = Words(np.zeros((9, 6), np.float16), np.zeros((2, 16), np.int32), LENGTHS)
    base = jnp.zeros(0 if texts_per_example else 2)
    params, model_state = jax.eval_shape(model.init, jax.random.key(0), words, base)
    state = step.TrainState(0, params, model_state, jax.eval_shape(optimizer.init, params))
    rows = 1, 1, 2  # Devices, steps and examples.
    dispatch = Dispatch(
        ids=np.zeros((*rows, *texts_per_example, 16), np.int32),
        lengths=np.zeros((*rows, *texts_per_example), np.int32),
        targets=np.zeros((*rows, 2), "f"),
        weights=np.zeros(rows, "f"),
        examples=np.zeros(rows, np.int32),
    )
    steps = step.make_train_steps(model, optimizer, "bfloat16")
    assert not faults(lowered(steps, state, words.table, 0, dispatch, NO_REQUESTS))
    explain = inference._explain.__wrapped__
    assert not faults(lowered(lambda *given: explain(model, *given), params, 0, words))


def resolved(**changes):
    settings = Settings(**{"hidden_size": 4, "concepts": 3, "clip_norm": 1} | changes)
    return kinds.resolve(settings, defaults.Shape.of(LENGTHS, 2))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_trains_and_predicts_on_an_accelerator(name):
    settings = resolved(**NETWORKS[name])
    assert_lowers(build_model(settings, TASKS["classes"], 2, SCHEDULE), settings)


def test_retrieval_trains_and_predicts_on_an_accelerator():
    settings = resolved(model="rationale", share_encoder=True, cost_baseline="running_mean")
    model = Retrieval(RationaleConfig.of(settings), TASKS["regression"], 0, SCHEDULE)
    assert_lowers(model, settings, texts_per_example=(3,))


def test_the_backbone_of_photos_runs_on_an_accelerator():
    network, variables = backbones.from_timm(photo_fixtures.resnet_tensors())
    pixels = np.zeros((backbones.SIDE, backbones.SIDE, 3), np.uint8)
    assert not faults(lowered(lambda *given: regions._regions(network, *given), variables, pixels))


@pytest.fixture(scope="module")
def prototype_modules(planted_files, tmp_path_factory):
    """By name, each compiled function that a tuned model calls as it learns and predicts."""
    texts, modules = planted.corpus(60, seed=2)[0], {}
    encoder = tiny_encoder.write(tmp_path_factory.mktemp("lowering") / "tiny", texts, layers=2)
    settings = Settings(model="prototypes", vectors=str(encoder), tune_layers=1, tune_epochs=1)

    def lowering(name, function):
        def lower_and_call(*arguments):
            # The solver is another program for each loss that it is given.
            key = f"{name} {arguments[0].__module__}" if callable(arguments[0]) else name
            if key not in modules:
                exported = jax.export.export(function, platforms=["tpu", "cuda"])(*arguments)
                modules[key] = exported.mlir_module()
            return function(*arguments)

        return lower_and_call

    def train(objective, optimizer, state, batches, *_):
        dispatch = step.local_share(batches.samples(1)[0])
        arguments = state, batches.encoded.table, 0, dispatch, NO_REQUESTS
        for precision in ("float32", "bfloat16"):
            steps = step.make_train_steps(objective, optimizer, precision)
            modules[f"tuning in {precision}"] = lowered(steps, *arguments)
        return state.params, loop.Progress(history=[{}], best_epoch=0)

    with pytest.MonkeyPatch.context() as patch:
        for module in [m for name, m in sys.modules.items() if name.startswith("educe_jax.")]:
            for name, value in vars(module).items():
                if isinstance(value, jax.stages.Wrapped):
                    patch.setattr(module, name, lowering(name, value))
        patch.setattr(loop, "train", train)
        corpus = sources.load_corpus(planted.data(planted_files), 0)
        predictor, _ = fitting.fit(preparing.prepare(corpus, settings), loop.Hooks())
        predictor.decide(predictor.reader.encode(texts[:2]))
    return modules


def test_the_prototype_model_trains_and_predicts_on_an_accelerator(prototype_modules):
    assert {"_embed", "_layer", "_pool"} < set(prototype_modules)
    assert sum(name.startswith("_minimise") for name in prototype_modules) >= 2
    assert {name: faults(code) for name, code in prototype_modules.items() if faults(code)} == {}


def test_tuned_layers_multiply_in_the_precision_that_was_asked(prototype_modules):
    def in_bfloat16(precision):
        """For each product with the 16 x 48 weights of attention, or that is their gradient."""
        lines = prototype_modules[f"tuning in {precision}"].splitlines()
        products = [line for line in lines if re.search(r"dot_general.*<(16x48|48x16)x", line)]
        return {"lhs_precision_type = bf16" in line for line in products}

    assert in_bfloat16("bfloat16") == {True} and in_bfloat16("float32") == {False}
