"""Files come back byte for byte, also by way of the text form and of other people's tools."""

import json

import numpy as np
import pytest

import rewrite
from rewrite.formats import format_program, parse
from tests.support.corpus import cases
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle
from tests.support.samples import SAMPLE, contents, json_of, save_sample


def assert_round_trips(source, folder):
    program = rewrite.load(source, require_weights=False)
    compact = source.read_bytes()
    if b"\n" in compact:
        compact = json.dumps(json.loads(compact), separators=(",", ":")).encode()
    assert json_of(program).encode() == compact
    assert json_of(parse(format_program(program))).encode() == compact
    if (weights := source.with_suffix(".pdiparams")).exists():
        rewrite.save(program, folder / "copy.json")
        assert contents(folder) == {"copy.json": compact, "copy.pdiparams": weights.read_bytes()}
    return program


@pytest.mark.parametrize("case", cases("format", "control_flow", "views"))
def test_a_small_program_of_the_corpus_round_trips(case, tmp_path):
    brief = format_program(assert_round_trips(case / "inference.json", tmp_path), exact=False)
    assert format_program(parse(brief), exact=False) == brief


@pytest.mark.parametrize("case", cases("published", "exported"))
def test_a_model_of_the_corpus_round_trips(case, tmp_path):
    assert_round_trips(case / "inference.json", tmp_path)


@needs_paddle
def test_what_paddle_writes_round_trips_and_its_brief_text_computes_the_same(tmp_path):
    import paddle

    paddle.enable_static()
    main, start = paddle.static.Program(), paddle.static.Program()
    with paddle.static.scope_guard(paddle.static.Scope()), paddle.static.program_guard(main, start):
        x = paddle.static.data("输入", [-1, 4])
        y = paddle.nn.functional.leaky_relu(paddle.nn.Linear(4, 6)(x), 0.1)
        z = paddle.static.nn.cond(y.sum() > 0, lambda: y.clip(max=1e23), lambda: y * 0.3)
        _, z = paddle.static.nn.while_loop(
            lambda i, z: i < 3, lambda i, z: [i + 1, z + y], [paddle.zeros([], "int64"), z]
        )
        out = paddle.concat(paddle.split(z, 2, axis=1)[::-1]).reshape([-1])
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(start)
        feeds = {"输入": np.linspace(-1, 1, 8, dtype="float32").reshape(2, 4)}
        expected = executor.run(main, feeds, [out])
        paddle.static.save_inference_model(str(tmp_path / "m"), [x], [out], executor, program=main)
    program = assert_round_trips(tmp_path / "m.json", tmp_path / "out")
    assert_close(run_in_paddle(parse(format_program(program, exact=False)), feeds), expected)


@pytest.mark.parametrize(("version", "tag"), [(1, "f32"), (2, "f32"), (3, "f32"), (4, "f64")])
def test_each_version_is_kept_and_gets_its_own_tags(version, tag, tmp_path):
    rewrite.save(parse(f"pirw_text 1 (version={version}) {SAMPLE}"), tmp_path / "m.json")
    program = assert_round_trips(tmp_path / "m.json", tmp_path / "out")
    leaky = next(op for op in program.walk() if op.short_name == "leaky_relu")
    assert (program.version, leaky.tags["negative_slope"]) == (version, tag)


@needs_paddle
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_paddle_runs_each_version(version):
    program = parse(f"pirw_text 1 (version={version}) {SAMPLE}")
    x = np.linspace(-2, 2, 8, dtype="float32").reshape(2, 4)
    total = x @ program.parameters["权重"].op.weight.array() + np.float32([0.5, -1, 2])
    flat, _ = run_in_paddle(program, {"x é": x, "go": np.array(True)})
    assert_close([flat], [np.maximum(total, 0.1 * total).ravel() / 2])


def redump(text, hook=dict, number=float, **options):
    return json.dumps(json.loads(text, object_pairs_hook=hook, parse_float=number), **options)


RESAVED = {
    **{
        encoding: lambda text, encoding=encoding: text.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "big-endian with a mark": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank lines around": lambda text: f"\r\n {text}\n\n".encode(),
    "escaped and indented": lambda text: redump(text, indent=2).encode(),
    "tabs and CRLF": lambda text: redump(text, indent="\t").replace("\n", "\r\n").encode(),
    "keys reversed": lambda text: redump(text, lambda pairs: dict(pairs[::-1])).encode(),
    "keys added": lambda text: redump(text, lambda pairs: dict(pairs, note=1)).encode(),
    "shorter floats": lambda text: redump(text, number=lambda n: float(f"{float(n):.9g}")).encode(),
    "whole floats as integers": lambda text: text.replace(".0}", "}").encode(),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_json_as_people_save_it_gives_the_same_program(resave, tmp_path):
    source, _ = save_sample(tmp_path / "in")
    clean, text = contents(source.parent), format_program(rewrite.load(source))
    source.write_bytes(resave(source.read_text("utf-8")))
    assert contents(source.parent) != clean
    rewrite.save(rewrite.load(source), tmp_path / "out" / source.name)
    assert contents(tmp_path / "out") == clean
    assert format_program(rewrite.load(source)) == text


@pytest.mark.parametrize(
    "name", ["", "我的 model.v2", "我的 model.v2.json", "我的 model.v2.pdiparams"]
)
def test_a_program_is_found_by_folder_prefix_or_file(name, tmp_path):
    folder, program = tmp_path / "模型 [1] (copy)", parse(SAMPLE)
    rewrite.save(program, folder / "我的 model.v2.json")
    (folder / "config.json").write_text("{}")
    assert json_of(rewrite.load(folder / name)) == json_of(program)
