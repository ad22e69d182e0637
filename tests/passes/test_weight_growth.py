"""No pass blows up the weights."""

import pytest

import passes
import rewrite
from passes import fusion
from passes.constant_folding import fold_constants
from rewrite.formats import parse
from tests.passes.fusion.support import fed, rewrites, stays, stored, text

MIB = 1 << 20


def stored_bytes(program):
    return sum(value.op.weight.nbytes for value in program.parameters.values())


def optimized(*lines, target="paddle"):
    """The result, and the bytes that it has gained."""
    program = parse(text(*lines))
    before = stored_bytes(program)
    passes.optimize(program, check=False, target=target)
    return program, stored_bytes(program) - before


@pytest.mark.parametrize("dtype", ["i8", "u8", "f16"])
@pytest.mark.parametrize(
    "widening",
    [
        '%c = cast(%q, dtype="float32"); %w = scale(%c, 0.01)',
        '%t = transpose(%q, perm=[1,0]); %w = cast(%t, dtype="float32")',
        stored("k", [4]) + "; %w = multiply(%q, %k)",
    ],
)
def test_a_compact_weight_keeps_its_dtype(dtype, widening):
    lines = fed("x", [-1, 4]), stored("q", [4, 4], list(range(16)), dtype), widening
    program, gained = optimized(*lines, "%m = matmul(%x, %w); %y = scale(%m, 2.0)")
    assert gained == 0
    assert [v.dtype for v in program.parameters.values() if v.size == 16] != ["float32"]


def test_a_compact_weight_that_grew_keeps_its_dtype_too():
    lines = stored("q", [4], [1, 2, 3, 4], "i8"), "%t = tile(%q, [200])"
    program, _ = optimized(*lines, '%y = cast(%t, dtype="float32")')
    assert [value.dtype for value in program.parameters.values()] == ["int8"]


TABLE = fed("ids", [-1], "i64"), stored("table", [64, 16]), "%h = embedding(%ids, %table)"


@pytest.mark.parametrize("target", ["paddle", "generic"])
@pytest.mark.parametrize(
    "head",
    [
        "%y = matmul(%h, %table, transpose_y=true)",
        "%t = transpose(%table, perm=[1,0]); %y = matmul(%h, %t)",
        "%m = matmul(%h, %table, transpose_y=true); %y = scale(%m, 0.5)",
        "%s = scale(%table, 0.5); %y = matmul(%h, %s, transpose_y=true)",
        fed("z", [16, 64])
        + "; %t = transpose(%z, perm=[1,0]); %a = add(%t, %table); "
        + "%y = transpose(%a, perm=[1,0]); fetch(%y, %h)",
    ],
)
def test_a_shared_table_is_stored_once(head, target):
    assert optimized(*TABLE, head, target=target)[1] == 0


def test_a_shared_constant_is_not_copied_to_align_it():
    lines = fed("x", [2, 16, 16]), stored("k", [1, 16, 16]), "%a = add(%x, %k); %y = add(%a, %k)"
    stays(fusion.fast_forms, *lines, because="too large to copy")


def test_a_weight_is_turned_once_for_all_its_readers():
    steps = "%h = matmul(%x, %w, transpose_y=true); %y = matmul(%h, %w, transpose_y=true)"
    lines = fed("x", [2, 16]), stored("w", [16, 16]), steps
    after = rewrites(fusion.fast_forms, *lines, into="matmul matmul")
    assert len(after.parameters) == 1 and not after.outputs[0].op.attrs["transpose_y"]


GROWING = {  # each adds about half a MiB
    "tile": (
        [1, 256, 512],
        stored("k#", [1, 512]) + "; %t# = tile(%k#, [256,1]); %s# = scale(%t#, 2.0); "
        "%y# = maximum(%x, %s#)",
    ),
    "writes": (
        [256, 512],
        "%z# = full(value=0.0) : f32[256,512]; "
        "%m# = set_value_(%z#, [#], [9], [1], axes=[1], values=[5.0], shape=[1]); "
        "%y# = maximum(%x, %m#)",
    ),
    "aligned": ([2, 16, 512, 16], stored("k#", [16, 1, 16]) + "; %y# = add(%x, %k#)"),
    "transposed": (
        [256, 512],
        "%z# = full(value=#.0) : f32[512,256]; %t# = transpose(%x, perm=[1,0]); "
        "%m# = maximum(%t#, %z#); %y# = transpose(%m#, perm=[1,0])",
    ),
    "enlarged": (
        [1, 32, 2, 2],
        stored("k#", [16, 32, 3, 3]) + "; %s# = pow(%x, y=#.0); "
        "%l# = nearest_interp(%s#, scale=[14.0,14.0], align_corners=false); %y# = conv2d(%l#, %k#)",
    ),
    "layer norm": (
        [2, 1 << 16],
        "%s# = pow(%x, y=#.0); %m# = mean(%s#, axis=[-1], keepdim=true); %c# = subtract(%s#, %m#); "
        "%q# = square(%c#); %v# = mean(%q#, axis=[-1], keepdim=true); "
        "%p# = scale(%v#, 1.0, bias=0.00001); %d# = sqrt(%p#); %y# = divide(%c#, %d#)",
    ),
}


@pytest.mark.parametrize("kind", GROWING)
def test_growth_is_bounded_for_the_whole_program_however_often_it_is_optimized(kind, tmp_path):
    shape, lines = GROWING[kind]
    outputs = ", ".join(f"%y{i}" for i in range(6))
    repeated = (lines.replace("#", str(i)) for i in range(6))
    program, gained = optimized(fed("x", shape), *repeated, f"fetch({outputs})")
    assert MIB / 4 < gained < 1.1 * MIB
    rewrite.save(program, tmp_path / "m.json")
    again = rewrite.load(tmp_path / "m.json")
    passes.optimize(again, check=False)
    assert stored_bytes(again) == stored_bytes(program)


def test_a_large_model_may_grow_by_a_share_of_its_size():
    shape, lines = GROWING["tile"]
    repeated = [lines.replace("#", str(i)) for i in range(3)]
    large = fed("x", shape), stored("w", [2 * MIB], 0.5), *repeated, "fetch(%y0, %y1, %y2, %w)"
    program = parse(text(*large))
    passes.optimize(program, [fold_constants], check=False)
    assert "tile" not in {op.short_name for op in program.walk()}
