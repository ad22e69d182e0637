"""The search, against a runtime whose times are made up. `test_bench.py` has the real ones."""

import itertools

import numpy as np
import pytest

import passes
import rewrite
from passes.runtimes import tuner
from passes.runtimes.client import RuntimeFailure, Timing
from passes.runtimes.timing import speed_up
from passes.tuning.choices import is_faster
from rewrite import op, rule, rule_pass, var
from rewrite.pipeline import Target

TARGET = Target("imagined", runtimes=("predictor",))
WIDTHS = (1, 2, 3, 4)


@rule(op("square", var("x")))
def as_product(b, root, x):
    """The cost model is against it."""
    return b.multiply(x, x) if is_faster(root, "product", bytes=-x.size) else None


def squares():
    b = rewrite.Builder()
    for width in WIDTHS:
        b.output(b.square(b.input(f"x{width}", [width], "float32")))
    return b.program


def products(program):
    return {op.result.size for op in program.walk() if op.short_name == "multiply"}


class Imagined:
    """A call takes `seconds(widths that are products, place in the loading order)`."""

    def __init__(self, seconds, noise=0.0, output=lambda widths: 0.0):
        self.seconds, self.noise, self.output = seconds, noise, output
        self.rng = np.random.default_rng(0)

    def run(self, path, runtime, input_sets):
        return [[np.array(self.output(products(rewrite.load(path))))]]

    def time(self, subjects, feeds, **options):
        means = [self.seconds(products(rewrite.load(s.program)), i) for i, s in enumerate(subjects)]
        return [Timing(mean * self.rng.lognormal(0, self.noise, 9)) for mean in means]


def tuned(runtimes, seconds=60):
    """The widths that are products once the choices are replayed, and the tuning."""
    program, pipeline = squares(), [rule_pass("forms", as_product)]
    feeds = {f"x{width}": np.ones(width, "float32") for width in WIDTHS}
    tuning = tuner.Tuner(runtimes, program, pipeline, TARGET, feeds).run(seconds, {})
    assert not products(program)
    passes.optimize(program, pipeline, check=False, target=TARGET, choices=tuning.choices)
    return products(program), tuning


@pytest.mark.parametrize("best", [set(), {3}, {1, 2, 4}, set(WIDTHS)])
def test_the_fastest_form_is_found_for_each_site(best):
    found, tuning = tuned(Imagined(lambda widths, place: 1 + len(widths ^ best), noise=0.01))
    assert found == best
    assert tuning.is_complete


def fails(widths, place):
    raise RuntimeFailure("predictor", "crash", "run", "")


@pytest.mark.parametrize(
    "runtimes",
    [
        pytest.param(Imagined(lambda widths, place: 1, noise=0.2), id="noise"),
        pytest.param(Imagined(lambda widths, place: 1 - 0.001 * len(widths)), id="tiny-gain"),
        pytest.param(Imagined(lambda widths, place: 2 - place), id="loaded-last"),
        pytest.param(Imagined(lambda widths, place: 5 - len(widths), output=len), id="wrong"),
        pytest.param(Imagined(fails), id="crash"),
    ],
)
def test_a_change_that_is_not_clearly_better_is_not_kept(runtimes):
    found, tuning = tuned(runtimes)
    assert (found, tuning.trials) == (set(), 7)


def test_the_search_stops_when_the_time_is_up(monkeypatch):
    monkeypatch.setattr(tuner, "monotonic", itertools.count().__next__)
    found, tuning = tuned(Imagined(lambda widths, place: 5 - len(widths)), seconds=2)
    assert (found, tuning.trials) == (set(WIDTHS), 1)
    assert "the time ran out" in str(tuning)


@pytest.mark.parametrize("rounds", [7, 20, 100])
def test_the_interval_holds_the_true_ratio_19_times_in_20(rounds):
    noise = np.random.default_rng(0).lognormal(0, 0.3, (400, 2, rounds))
    found = [speed_up(Timing(2 * a), Timing(b)) for a, b in noise]
    assert 0.93 < np.mean([each.low < 2 < each.high for each in found]) < 1
