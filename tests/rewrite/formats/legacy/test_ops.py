"""Each translation against Paddle's legacy executor, or against numpy where that one is wrong."""

import numpy as np
import pytest

import rewrite
from rewrite.analysis.types import check_types
from rewrite.formats.legacy.translation import TRANSLATIONS
from rewrite.formats.legacy.untranslated import untranslated_ops
from tests.support.legacy import LegacyModel
from tests.support.legacy_cases import BY_EXECUTOR, BY_NUMPY

_GROUP = 12  # op types in one program, since each run in Paddle costs a fork


def build(cases):
    """One program with all these ops, and a label for each of its outputs."""
    m, labels = LegacyModel(), []
    for number, case in enumerate(cases):
        inputs = {
            slot: [m.feed(f"{number}.{slot}.{i}", x) for i, x in enumerate(_listed(given))]
            for slot, given in case.inputs.items()
        }
        outputs = {
            slot: [
                m.declare(f"{number}.{slot}.out{i}", case.declared, case.dtype)
                for i in range(count)
            ]
            for slot, count in case.outputs.items()
        }
        if "Mean" in inputs:
            outputs |= {"_MeanOut": inputs["Mean"], "_VarianceOut": inputs["Variance"]}
        m.op(
            case.type, inputs, {s.lstrip("_"): names for s, names in outputs.items()}, **case.attrs
        )
        for slot, names in outputs.items():
            if not slot.startswith("_"):
                m.fetch(*names)
                labels += [f"{case.type} {list(case.inputs)} {case.attrs} {slot}"] * len(names)
    return m, labels


def _listed(given):
    return given if isinstance(given, list) else [given]


def translate(m, folder):
    program = rewrite.load(m.save(folder))
    assert untranslated_ops(program) is None
    assert [problem.message for problem in check_types(program)] == []
    return program


def assert_alike(labels, found, expected):
    wrong = [
        f"{label}: {got!r} for {right!r}"
        for label, got, right in zip(labels, found, expected, strict=True)
        if (got.dtype, got.shape) != (right.dtype, right.shape)
        or not np.allclose(got, right, rtol=1e-5, atol=1e-5, equal_nan=True)
        or (got.dtype.kind == "i" and (got != right).any())
    ]
    assert not wrong, "\n".join(wrong)


def groups(cases):
    types = list(dict.fromkeys(case.type for case in cases))
    for start in range(0, len(types), _GROUP):
        chosen = types[start : start + _GROUP]
        yield pytest.param([case for case in cases if case.type in chosen], id=chosen[0])


@pytest.mark.parametrize("cases", groups(BY_EXECUTOR))
def test_the_translation_computes_what_the_legacy_executor_does(cases, runtimes, tmp_path):
    m, labels = build(cases)
    program = translate(m, tmp_path)
    (expected,) = runtimes.run(tmp_path / "inference.pdmodel", "legacy", [m.feeds], rounds=1)
    assert_alike(labels, rewrite.evaluate(program, m.feeds), expected)
    rewrite.save(program, tmp_path / "new.json")
    (in_paddle,) = runtimes.run(tmp_path / "new.json", "executor", [m.feeds], rounds=1)
    assert_alike(labels, in_paddle, expected)


def test_what_the_legacy_executor_gets_wrong_is_as_numpy_has_it(runtimes, tmp_path):
    m, labels = build(BY_NUMPY)
    program, expected = translate(m, tmp_path), [case.expected for case in BY_NUMPY]
    assert_alike(labels, rewrite.evaluate(program, m.feeds), expected)
    rewrite.save(program, tmp_path / "new.json")
    (in_paddle,) = runtimes.run(tmp_path / "new.json", "executor", [m.feeds], rounds=1)
    assert_alike(labels, in_paddle, expected)


def test_random_ops_have_their_distribution(tmp_path):
    m = LegacyModel()
    m.op("uniform_random", {}, {"Out": m.declare("u")}, shape=[4000], min=2.0, max=4.0, seed=1)
    m.op("gaussian_random", {}, {"Out": m.declare("g")}, shape=[4000], mean=5.0, std=2.0, seed=1)
    m.op("dropout", {"X": "u"}, {"Out": m.declare("d")}, dropout_prob=0.25)
    u, g, d = rewrite.evaluate(translate(m.fetch("u", "g", "d"), tmp_path), {})
    found = [u.min(), u.max(), g.mean(), g.std(), (d == 0).mean()]
    np.testing.assert_allclose(found, [2, 4, 5, 2, 0.25], rtol=0.15)


def test_every_translation_has_a_case():
    import rewrite.formats.legacy.ops  # noqa: F401

    elsewhere = """uniform_random gaussian_random write_to_array read_from_array lod_array_length
        tensor_array_to_tensor assert"""
    ours = {name for name, each in TRANSLATIONS.items() if "formats" in each.function.__module__}
    assert ours - {case.type for case in BY_EXECUTOR + BY_NUMPY} == set(elsewhere.split())
