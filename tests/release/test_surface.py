"""What the release offered is still there. Additions pass; a removal or a rename fails."""

import json
import math

import pytest

from tests import planted
from tests.release import surface

RELEASED = json.loads((planted.ROOT / "tests/fixtures/release_0.1.0/surface.json").read_bytes())


@pytest.fixture(scope="module")
def current():
    return surface.describe()


def test_public_names_take_the_calls_that_they_took(current):
    for name, parameters in RELEASED["names"].items():
        assert name in current["names"]
        assert surface.accepts_all_calls(parameters, current["names"][name]), name


@pytest.mark.parametrize("program", RELEASED["flags"])
def test_flags_keep_their_defaults_and_take_the_values_that_they_took(current, program):
    def bounds(flag):
        low, high = flag["low"], flag["high"]
        return -math.inf if low is None else low, math.inf if high is None else high

    for name, old in RELEASED["flags"][program].items():
        new = current["flags"][program][name]
        assert (new["type"], new["default"]) == (old["type"], old["default"]), name
        assert not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]), name
        assert bounds(new)[0] <= bounds(old)[0] and bounds(new)[1] >= bounds(old)[1], name


@pytest.mark.parametrize("part", ["recipes", "sweeps"])
def test_recipes_and_sweeps_keep_their_names(current, part):
    assert set(RELEASED[part]) <= set(current[part])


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
