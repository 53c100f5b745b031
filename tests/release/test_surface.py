"""What the release offered is still there. Additions pass; a removal or a rename fails."""

import json
import math

import pytest

from educe_jax.config import defaults
from tests import planted
from tests.release import surface

# Each kind of model now chooses its own encoder. The kinds that had this one still get it.
NOW_UNSET = {"vectors": defaults.WORD_VECTORS}


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def released(request):
    path = planted.ROOT / f"tests/fixtures/release_{request.param}/surface.json"
    return json.loads(path.read_bytes())


@pytest.fixture(scope="module")
def current():
    return surface.describe()


def test_public_names_take_the_calls_that_they_took(current, released):
    for name, parameters in released["names"].items():
        assert name in current["names"]
        assert surface.accepts_all_calls(parameters, current["names"][name]), name


def test_flags_keep_their_defaults_and_take_the_values_that_they_took(current, released):
    def bounds(flag):
        low, high = flag["low"], flag["high"]
        return -math.inf if low is None else low, math.inf if high is None else high

    for program, name, old in (
        (program, *flag) for program, flags in released["flags"].items() for flag in flags.items()
    ):
        new = current["flags"][program][name]
        default = NOW_UNSET.get(name) if new["default"] is None else new["default"]
        assert (new["type"], default) == (old["type"], old["default"]), name
        assert not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]), name
        assert bounds(new)[0] <= bounds(old)[0] and bounds(new)[1] >= bounds(old)[1], name


@pytest.mark.parametrize("part", ["recipes", "sweeps"])
def test_recipes_and_sweeps_keep_their_names(current, released, part):
    assert set(released[part]) <= set(current[part])


@pytest.mark.parametrize(
    ("changed", "passes"),
    [
        (lambda a, b=0, c=0, *, d=0: 0, True),
        (lambda a=0, b=0: 0, True),
        (lambda a, renamed=0: 0, False),
        (lambda a, c=0, b=0: 0, False),
        (lambda a, *, b=0: 0, False),
        (lambda a, b: 0, False),
        (lambda a, b=0, *, c: 0, False),
    ],
)
def test_only_additions_to_a_signature_pass(changed, passes):
    old = surface.parameters_of(lambda a, b=0: 0)
    assert surface.accepts_all_calls(old, surface.parameters_of(changed)) == passes
