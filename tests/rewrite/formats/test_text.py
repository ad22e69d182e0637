"""The text form: what a terse text means, what is printed, and what a fault is told."""

import re
from pathlib import Path

import numpy as np
import pytest

import rewrite
from rewrite.errors import FormatError
from rewrite.formats import format_op, format_program, parse
from rewrite.formats.pir.reader import read_program
from rewrite.ir import DTYPES, Names, TensorType, numpy_dtype
from tests.support.samples import SAMPLE, json_of, save_sample

X = '%x = data(name="x") : f32[2,3,4]\n'
C = '%c = data(name="c") : bool[]\n'

# Texts of version 1 must open for ever: add to this one, but never change it.
VERSION_1 = r"""pirw_text 1 (version=4, trainable=false, spellings=["9.999999999999999e+22","NaN"])
%w = parameter(name="w", values=[0.1,-0.0]) : f32[2] !none
%x = data(name="x\u001b\n\"") : f32[-1,2]<"NHWC",8,[0,2]> !{persistable=[false]}
%shared = full_int_array(value=[-1]) : i64[1]
%a = reshape(%x, shape=%shared) : f32[-1] @{struct_name="/Net/"} !stop
%b = reshape(%a, shape=%shared) : f32[-1] !grad
%huge = full(value=1e+23) : f64[]
%odd = full(value=nan:f32, place=place(2,1,"gpu")) : f32[1]
%bare = "matmul"(%w, %w, transpose_y=true) : f32[]
%"a b", %none = "custom_op.f"(%b, _, n=[1]:i64[], z=complex(1.0,-2.0), "o p"=opaque("{\"#\":\"4.x\"}")) : opaque("{\"#\":\"4.t\"}"), none {
    ^(%rows : rows<f32[5,2]>, %array : array<i64[0]>)
    ^(%list : vec<f32[], stack>)
    yield(%huge)
} else {
    !none
}
fetch(%b, name="out")
"""  # noqa: E501


def weight_of(text):
    return parse(text).walk()[0].weight.array()


def test_a_terse_text_gives_what_the_builder_gives():
    b = rewrite.Builder()
    x = b.input("x", [2, 3, 4])
    left, right = b.split_with_num(b.concat([x, x], axis=1), axis=2, num=2)
    b.output(b.reshape(left, shape=[3, -1]))
    b.output(b.relu_(right))
    program = parse(f"""{X}
        %both = concat([%x, %x], axis=1)  # a comment
        %left, %right = split_with_num(%both, axis=2, num=2)
        %rows = reshape(%left, shape=[3,-1])
        fetch(%rows)
        %clipped = relu_(%right)
        fetch(%clipped)
    """)
    assert [value.label for value in program.outputs] == ["rows", "clipped"]
    assert json_of(program) == json_of(b.program)


def test_regions_get_the_types_that_cover_all_paths():
    program = parse(f"""{X}{C}
        %r = if(%c) {{ %t = concat([%x, %x]) yield(%t) }} else {{ %t = relu(%x) yield(%t) }}
        %grown = while(%c, %x) {{ ^(%i) %j = concat([%i, %i], axis=1) yield(%c, %j) }}
        fetch(%r, %grown)
    """)
    assert [value.shape for value in program.outputs] == [(-1, 3, 4), (2, -1, 4)]


def test_a_text_of_version_1_prints_as_it_is_written_also_after_a_save():
    program = parse(VERSION_1)
    assert format_program(program) == VERSION_1
    saved = json_of(program)
    for part in ('"D":9.999999999999999e+22', '{"#":"0.a_f32","VD":"NaN"}', '"#":"3.f"'):
        assert part in saved
    assert json_of(parse(format_program(read_program(saved.encode())))) == saved


def test_the_brief_view_inlines_constants_and_drops_annotations():
    program = parse(f"""{X}
        %shape = full_int_array(value=[24]) !stop
        %a = reshape(%x, %shape) @{{struct_name="/A/"}} !grad
        %b = reshape(%a, %shape)
    """)
    assert format_program(program, exact=False) == (
        f"{X}%a = reshape(%x, shape=[24]) : f32[24]\n%b = reshape(%a, shape=[24]) : f32[24]\n"
    )
    assert format_op(program.walk()[2], Names(program)) == "%a = reshape(%x, shape=[24])"


@pytest.mark.parametrize(
    "constant",
    [
        "%k = full(value=2) : f32[1]  %written = relu_(%k)",
        "%k = full(value=0.1) : f32[1]",  # beside a float64, the builder would not round it
        "%k = full(value=2.5) : i64[1]",
    ],
)
def test_the_brief_view_keeps_a_constant_that_would_change_if_inlined(constant):
    program = parse(f'%x = data(name="x") : f64[2] {constant} %y = scale(%x, %k)')
    assert "scale(%x, scale=%k)" in format_program(program, exact=False)


@pytest.mark.parametrize(("version", "slope"), [(1, float(np.float32(0.1))), (4, 0.1)])
def test_an_attribute_has_the_precision_of_its_version_also_in_the_brief_view(version, slope):
    program = parse(f"pirw_text 1 (version={version}) {X} leaky_relu(%x, negative_slope=0.1)")
    brief = format_program(program, exact=False)
    assert "negative_slope=0.1)" in brief
    assert [p.walk()[1].attrs["negative_slope"] for p in (program, parse(brief))] == [slope] * 2


def test_seeded_weights_depend_on_the_name_and_type_alone():
    weight = weight_of('parameter(name="w") : f32[40,30]')
    other = parse(f'{X} %v = parameter(name="w") : f32[40,30]').parameters["w"].op.weight
    np.testing.assert_array_equal(weight, other.array())
    assert (weight != weight_of('parameter(name="v") : f32[40,30]')).all()
    assert -1 <= weight.min() < -0.9 < 0.9 < weight.max() <= 1


@pytest.mark.parametrize("dtype", [dtype for dtype, facts in DTYPES.items() if facts.code])
def test_small_weights_come_back_bit_for_bit(dtype):
    rng, size = np.random.default_rng(0), 6 * numpy_dtype(dtype).itemsize
    for data in (rng.bytes(size), rng.bytes(size), b"\xff" * size):
        b = rewrite.Builder()
        b.parameter(np.frombuffer(data, numpy_dtype(dtype)).reshape(2, 3))
        assert weight_of(format_program(b.program)).tobytes() == data
    assert weight_of(f'parameter(name="w") : {TensorType(dtype, (2,))}').dtype.name == dtype


@pytest.mark.parametrize("exact", [True, False])
def test_a_text_without_the_large_weights_cannot_pass_for_the_original(exact, tmp_path):
    text = format_program(parse('parameter(name="w", values=1) : f32[65]'), exact=exact)
    assert "are left out" in text
    with pytest.raises(FormatError, match="'w' has no weights"):
        rewrite.save(parse(text), tmp_path / "m.json")


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("%y = rehsape(%x)", 6, "did you mean 'reshape'?"),
        ("%y = transpose(%x, prem=[0])", 20, "did you mean 'perm'?"),
        ("%y = reshape(%x, shap=[24])", 18, "did you mean 'shape'?"),
        ("%y = transpose(%x)", 6, "needs its attribute perm"),
        ("%y = transpose(%x, perm=1)", 20, "takes a list"),
        ('%y = cast(%x, dtype="flaot32")', 15, "did you mean 'float32'?"),
        ("y = relu(%x)", 1, "starts with %"),
        ("%y = relu(relu(%x))", 11, "ops do not nest"),
        ("%y = relu(%xx)", 11, "did you mean '%x'?"),
        ("%y = relu(x)", 11, "a value is written %x"),
        ("%y = relu(%x, %x)", 15, "takes 1 operands, not 2"),
        ("%y = add(%x)", 6, "needs its operand y"),
        ("%y = reshape(%x, shape=[5])", 6, "reshape("),
        ("%x = relu(%x)", 1, "defined already"),
        ("%y, %z = relu(%x)", 1, "gives 1 values here, not 2"),
        ("%y = relu(%x) : f32[2], f32[2]", 6, "gives 1 results, but has 2 types"),
        ("%y = relu(%x) : f33[2]", 17, "did you mean 'f32'?"),
        ("%y = relu(%x", 13, "found the end of the text"),
        ('%y = "mystery"(%x)', 6, "write the types"),
        ('%y = data(name="y) : f32[]', 16, "on one line"),
        ('%y = data(name="x") : f32[]', 6, "is taken"),
        ('%w = parameter(name="w", values=[1,2]) : f32[3]', 6, "do not fill f32[3]"),
        ('%w = parameter(name="w", values=300) : u8[3]', 6, "do not fit uint8"),
        ('%w = parameter(name="w") : f32[99999,99999]', 6, "values=omitted"),
        ("%y = if(%x) { yield(%x) }", 6, "yield 1 and 0 values"),
        ("if(%x) { %t = relu(%x) } fetch(%t)", 32, "not defined here"),
        ("if(%x) {" * 65, 513, "limit of 64"),
    ],
)
def test_a_fault_has_its_line_and_column(line, column, message):
    place = f"t.pir: line 2, column {column}: "
    with pytest.raises(FormatError, match=f"^{place}.*{re.escape(message)}"):
        parse(X + line, path="t.pir")


def test_a_newer_text_form_is_refused_before_its_syntax_is_seen():
    with pytest.raises(FormatError, match="version '2' of the text form"):
        parse("pirw_text 2 $$$")


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert json_of(parse("\ufeff" + SAMPLE.replace("\n", "\r\n"))) == json_of(parse(SAMPLE))


def test_the_examples_in_the_docs_parse():
    page = (Path(__file__).parents[3] / "docs" / "formats.md").read_text("utf-8")
    examples = re.findall(r"```pir\n(.*?)```", page, re.DOTALL)
    assert examples
    assert all(parse(example).outputs for example in examples)


def test_the_command_prints_each_view(pirw, tmp_path):
    source, _ = save_sample(tmp_path)
    assert json_of(parse(pirw("print", source).stdout)) == source.read_text("utf-8")
    brief, lowered = (pirw("print", source, view).stdout for view in ("--brief", "--lowered"))
    assert "matmul(%2, %0) : f32[-1,3]\n" in brief
    assert "matmul" in lowered
    assert pirw("print", source, "--brief", "--lowered").exit_code == 2


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_end_ends_a_comment_and_counts_as_a_line(end):
    lines = ['%x = data(name="x") : f32[2]  # the input', "fetch(%x)", ""]
    assert len(parse(end.join(lines)).outputs) == 1
    with pytest.raises(FormatError, match="line 3, column 1"):
        parse(end.join(lines) + "?")
