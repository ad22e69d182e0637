"""Each translation against Paddle's legacy executor, or against numpy where that one is wrong."""

from dataclasses import replace

import numpy as np
import pytest

import rewrite
from rewrite.analysis.types import check_types
from rewrite.formats.legacy.description import describe
from rewrite.formats.legacy.translation import TRANSLATIONS, LegacyOp
from rewrite.formats.legacy.translator import Translator
from rewrite.formats.legacy.untranslated import untranslated_ops
from tests.support.legacy import LegacyModel, Typed
from tests.support.legacy_cases import BY_EXECUTOR, BY_NUMPY, REFUSED

_GROUP = 12  # op types in one program, since each run in Paddle costs a fork
# With its default the op is invalid, or the op has no such axis. Random ops have their own test.
_NO_CHOICE = """group_norm.groups pool2d.pooling_type pool3d.pooling_type prior_box.aspect_ratios
    prior_box.variances unstack.num yolo_box.anchors linear_interp_v2.interp_method
    trilinear_interp_v2.interp_method linear_interp_v2.out_d linear_interp_v2.out_h
    nearest_interp.out_d nearest_interp_v2.out_d bilinear_interp.out_d bilinear_interp_v2.out_d
    bicubic_interp_v2.out_d uniform_random.diag_num"""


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
        attrs = {name: _attribute(m, f"{number}.{name}", x) for name, x in case.attrs.items()}
        m.op(case.type, inputs, {s.lstrip("_"): names for s, names in outputs.items()}, **attrs)
        for slot, names in outputs.items():
            if not slot.startswith("_"):
                m.fetch(*names)
                labels += [f"{case.type} {list(case.inputs)} {case.attrs} {slot}"] * len(names)
    return m, labels


def _listed(given):
    return given if isinstance(given, list) else [given]


def _attribute(m, name, given):
    if isinstance(given, np.ndarray):
        return Typed("variable", m.feed(name, given))
    if isinstance(given, list) and given and isinstance(given[0], np.ndarray):
        return Typed("variables", [m.feed(f"{name}.{i}", x) for i, x in enumerate(given)])
    return given


def for_the_executor(case):
    if case.like is None:
        return case
    scales = {"scale": [case.attrs["scale"]] * 3} if "scale" in case.attrs else {}
    counts = {"_NmsRoisNum": 1} if "nms" in case.like else {}
    return replace(case, type=case.like, attrs=case.attrs | scales, outputs=case.outputs | counts)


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


@pytest.mark.parametrize("cases", list(groups(BY_EXECUTOR)))
def test_the_translation_computes_what_the_legacy_executor_does(cases, runtimes, tmp_path):
    m, labels = build(cases)
    program = translate(m, tmp_path)
    reference = build(map(for_the_executor, cases))[0].save(tmp_path / "reference")
    (expected,) = runtimes.run(reference, "legacy", [m.feeds], rounds=1)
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


@pytest.mark.parametrize(("case", "reason"), REFUSED, ids=lambda each: getattr(each, "type", each))
def test_what_pir_cannot_express_is_named(case, reason, tmp_path):
    assert reason in untranslated_ops(rewrite.load(build([case])[0].save(tmp_path)))


def test_random_ops_have_their_distribution(tmp_path):
    m = LegacyModel()
    m.op("uniform_random", {}, {"Out": m.declare("u")}, shape=[4000], min=2.0, max=4.0, seed=1)
    m.op("gaussian_random", {}, {"Out": m.declare("g")}, shape=[4000], mean=5.0, std=2.0, seed=1)
    m.op("dropout", {"X": "u"}, {"Out": m.declare("d")}, dropout_prob=0.25)
    u, g, d = rewrite.evaluate(translate(m.fetch("u", "g", "d"), tmp_path), {})
    found = [u.min(), u.max(), g.mean(), g.std(), (d == 0).mean()]
    np.testing.assert_allclose(found, [2, 4, 5, 2, 0.25], rtol=0.15)


def test_random_ops_without_attributes_are_standard(tmp_path):
    m = LegacyModel()
    size = m.feed("size", np.array([4000], np.int32))
    m.op("uniform_random", {"ShapeTensor": size}, {"Out": m.declare("u", (-1,))})
    m.op("gaussian_random", {"ShapeTensorList": size}, {"Out": m.declare("g", (-1,))}, dtype=6)
    u, g = rewrite.evaluate(translate(m.fetch("u", "g"), tmp_path), m.feeds)
    assert (u.shape, u.dtype, g.shape, g.dtype) == ((4000,), "float32", (4000,), "float64")
    np.testing.assert_allclose([u.min(), u.max(), g.mean(), g.std()], [-1, 1, 0, 1], atol=0.1)


def test_every_translation_has_a_case():
    import rewrite.formats.legacy.ops  # noqa: F401

    elsewhere = """uniform_random gaussian_random write_to_array read_from_array lod_array_length
        tensor_array_to_tensor assert"""
    ours = {name for name, each in TRANSLATIONS.items() if "formats" in each.function.__module__}
    assert ours - {case.type for case in BY_EXECUTOR + BY_NUMPY} == set(elsewhere.split())


def test_each_attribute_with_a_default_is_varied_and_absent(monkeypatch):
    """That is, each one that a translation reads, and for which Paddle has a default."""
    core = pytest.importorskip("paddle").base.core
    cases = [*BY_EXECUTOR, *BY_NUMPY, *(each for each, _ in REFUSED)]
    asked, read = set(), LegacyOp.attr

    def record(op, name, *default):
        asked.add((op.type, name))
        return read(op, name, *default)

    monkeypatch.setattr(LegacyOp, "attr", record)
    Translator(describe(build(cases)[0].message.SerializeToString())).run()
    gaps, known = set(), set(core.get_all_op_names())
    for type, name in asked:
        if type in known and name in (defaults := core.get_op_attrs_default_value(type.encode())):
            given = {repr(case.attrs.get(name)) for case in cases if case.type == type}
            if "None" not in given or given <= {"None", repr(defaults[name])}:
                gaps.add(f"{type}.{name}")
    assert gaps == set(_NO_CHOICE.split())
