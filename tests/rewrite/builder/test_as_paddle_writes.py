"""An op that we make is stored as Paddle's own builder stores it.

Paddle's predictor and paddle2onnx read an attribute by its tag, and may crash or take 0 when it is
another. So each op is made by both builders from the same arguments, and the files are compared.
"""

import ast
import functools
import importlib.util
import itertools
import json
import re
from pathlib import Path

import rewrite
from rewrite.errors import PirwError
from rewrite.formats.pir.writer import write_program
from rewrite.ir import ANNOTATIONS, PARAMETER, Place, TensorType, full_name, short_name
from rewrite.ops import DEFINITIONS, Kind
from rewrite.ops.schema import REQUIRED
from rewrite.ops.versions import NEWEST_VERSION
from tests.support.oracle import needs_paddle

pytestmark = needs_paddle

ROOT = Path(__file__).resolve().parents[3]
DTYPES = ("float32", "float64", "int64", "bool")
TAGS = {
    "bool": "bool",
    "int": "i32",
    "int64_t": "i64",
    "float": "f32",
    "double": "f64",
    "std::string": "str",
    "phi::DataType": "dtype",
    "phi::Place": "place",
    "Place": "place",
}
SOME = {
    "bool": False,
    "i32": 1,
    "i64": 1,
    "f32": 0.5,
    "f64": 0.5,
    "scalar": 1,
    "str": "x",
    "dtype": "float32",
    "intarray": [1],
    "i32[]": [1],
    "i64[]": [1],
    "scalar[]": [1],
}


def tensor(*shape, dtype=None):
    """Stands for an input; without a dtype, it takes each in turn."""
    return TensorType(dtype or "undefined", shape)


VECTOR, INDEX = tensor(1), tensor(1, dtype="int64")
# For the ops that the guesses below do not suit.
ARGUMENTS = {
    "affine_grid": {"input": tensor(1, 2, 3), "output_shape": [1, 1, 2, 2]},
    "argmax": {"dtype": "int64"},
    "argmin": {"dtype": "int64"},
    "as_real": {"x": tensor(1, dtype="complex64")},
    "divide": {"x": tensor(1, dtype="float32"), "y": tensor(1, dtype="float32")},  # or it casts
    "einsum": {"x": [VECTOR], "equation": "i->i"},
    "embedding": {"x": INDEX, "weight": tensor(2, 2)},
    "linspace": {"start": VECTOR, "stop": VECTOR, "number": tensor(1, dtype="int32")},
    "pad": {"paddings": [0] * 8},
    "pad3d": {"paddings": [0] * 6},
    "roll": {"shifts": [1], "axis": [0]},
    "trilinear_interp": {"out_d": 2, "out_h": 2, "out_w": 2, "interp_method": "trilinear"},
    "rnn": {
        "x": tensor(2, 1, 2),
        "pre_state": [tensor(1, 1, 2)],
        "weight_list": [tensor(2, 2), tensor(2, 2), tensor(2), tensor(2)],
        "dropout_state_in": tensor(1, dtype="uint8"),
        "mode": "RNN_TANH",
        "input_size": 2,
        "hidden_size": 2,
    },
    "pool2d": {"x": tensor(1, 2, 4, 4), "kernel_size": [1, 1]},
    "transpose": {"perm": [0, 1, 3, 2]},
    "unstack": {"num": 1},
}


@functools.cache
def signatures():
    """The parameters of each op's first `Build` in Paddle's header: numbers, not tensors, for all
    that may be either. Each is a name and a C++ type."""
    package = Path(importlib.util.find_spec("paddle").origin).parent
    header = (package / "include/paddle/fluid/pir/dialect/operator/ir/pd_op.h").read_text("utf-8")
    found = {}
    for body in header.split("\nclass ")[1:]:
        name, build = re.search(r'return "(.*?)"', body), re.search(r"&argument,? ?(.*)\);", body)
        if name and build:
            declared = re.sub(r'=(\{.*?\}|".*?"|[^,]*)|const |&', "", build[1])
            pairs = (parameter.split() for parameter in declared.split(",") if parameter.strip())
            found[name[1]] = [(word.removesuffix("_"), type) for type, word in pairs]
    return found


def guesses(definition):
    """Arguments by name, of which some may suit the op."""
    for shape in ((1, 1, 2, 2), (1, 1), (1,), (1, 1, 2), (1, 1, 2, 2, 2)):
        for other in (tensor(*shape), VECTOR, INDEX, tensor(*shape, dtype="int64")):
            arguments, tensors = {}, itertools.chain([tensor(*shape)], itertools.repeat(other))
            for spec in definition.operands:
                if spec.optional or spec.default is not REQUIRED:
                    arguments[spec.name] = None if spec.default is REQUIRED else spec.default
                elif spec.kind in (Kind.INTS, Kind.SCALAR):
                    arguments[spec.name] = [1] if spec.kind is Kind.INTS else 1
                else:
                    x = next(tensors)
                    arguments[spec.name] = [x] if spec.kind is Kind.TENSORS else x
            for name, spec in definition.attributes.items():
                arguments[name] = SOME.get(spec.tag) if spec.default is REQUIRED else spec.default
            yield arguments | ARGUMENTS.get(short_name(definition.name), {})


def with_inputs(arguments, dtype, make_input):
    numbers = itertools.count()

    def fed(x):
        if isinstance(x, TensorType):
            own = dtype if x.dtype == "undefined" else x.dtype
            return make_input(f"x{next(numbers)}", list(x.shape), own)
        return (
            [fed(item) for item in x] if isinstance(x, list | tuple) and type(x) is not Place else x
        )

    return {name: fed(x) for name, x in arguments.items()}


def made_by_us(name, arguments, dtype):
    b = rewrite.Builder(rewrite.Program(NEWEST_VERSION))
    b.emit(name, **with_inputs(arguments, dtype, b.input))
    return json.loads("".join(write_program(b.program)))


def made_by_paddle(name, arguments, dtype, path):
    import paddle

    paddle.enable_static()
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        given = with_inputs(arguments, dtype, paddle.static.data)
        operands = iter(given[spec.name] for spec in DEFINITIONS[name].operands)
        ordered = []
        for parameter, type in signatures()[name]:
            x = given[parameter] if parameter in DEFINITIONS[name].attributes else next(operands)
            if type == "phi::DataType":
                x = getattr(paddle.core.DataType, x.upper())
            ordered.append(paddle.core.Place() if type.endswith("Place") else x)
        getattr(paddle._pir_ops, short_name(name))(*ordered)
    paddle.core.serialize_pir_program(program, str(path))
    return json.loads(path.read_bytes())


def encoding(document):
    """The last op but a split: its attributes' tags, and the same of the ops of its operands."""
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    makers = {result["%"]: op for op in ops for result in op["O"]}

    def tag(attribute):
        items = attribute["D"] if attribute["#"] == "0.a_array" else ()
        return attribute["#"], *sorted({item["#"] for item in items})

    def describe(op):
        tags = {a["N"]: tag(a["AT"]) for a in op["A"] if a["N"] not in ANNOTATIONS}
        sources = (makers.get(operand["%"]) for operand in op["I"])
        operands = [source and (describe(source), source["O"][0]["TT"]) for source in sources]
        return op["#"], tags, operands, len(op["O"])

    return describe([op for op in ops if op["#"] != "0.split"][-1])


def encodings(name, path):
    """Ours and Paddle's, for each dtype on which both builders take some guess."""
    for dtype in DTYPES:
        for arguments in guesses(DEFINITIONS[name]):
            try:
                ours = made_by_us(name, arguments, dtype)
                theirs = made_by_paddle(name, arguments, dtype, path)
            except (PirwError, TypeError, ValueError, RuntimeError, AttributeError, IndexError):
                continue
            yield encoding(ours), encoding(theirs)
            break


@functools.cache
def ops_that_we_emit():
    """Each op that our source makes by name: as `b.NAME(...)`, `emit("NAME")` or `create`."""
    sources = [*(ROOT / "passes").rglob("*.py"), *(ROOT / "rewrite").rglob("*.py")]
    names = set()
    for node in (node for path in sources for node in ast.walk(ast.parse(path.read_bytes()))):
        is_op = isinstance(node, ast.Attribute) and full_name(node.attr) in DEFINITIONS
        if is_op and re.search(r"\bb$|Builder\(.*\)$", ast.unparse(node.value)):
            names.add(node.attr)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("emit", "create"):
            name = node.args[0]
            parts = () if isinstance(name, ast.JoinedStr) else ast.walk(name)  # a part is no name
            names.update(n.value for n in parts if isinstance(n, ast.Constant))
    return {full_name(name) for name in names if isinstance(name, str)} & DEFINITIONS.keys()


def test_each_op_that_we_emit_is_stored_as_paddles_builder_stores_it(tmp_path):
    names = sorted((ops_that_we_emit() | {"pd_op.pow", "pd_op.eye"}) & signatures().keys())
    assert "pd_op.scale" in names
    for name in names:
        pairs = list(encodings(name, tmp_path / "op.json"))
        assert pairs, f"no guess suits {name}; give it ARGUMENTS"
        for ours, theirs in pairs:
            assert ours == theirs


def test_each_op_has_the_attributes_and_the_literal_operands_of_paddles_header():
    """This covers `rebuild`, and the ops whose names are computed."""
    as_cpp = {"scalar32": "f32", "scalar": "f64", "intarray": "i64[]", "scalar[]": "phi::Scalar[]"}
    literal = {"i64[]": "int64", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}
    names = DEFINITIONS.keys() & signatures().keys()
    assert len(names) > 0.9 * len(DEFINITIONS)
    for name in sorted(names):
        definition = DEFINITIONS[name]
        declared = {parameter: tag_of(type) for parameter, type in signatures()[name]}
        for attribute in definition.attributes.values():
            assert declared.pop(attribute.name) == as_cpp.get(attribute.tag, attribute.tag), name
        for tag, operand in zip(declared.values(), definition.operands, strict=True):
            assert tag == "pir::Value" or literal[tag] == operand.dtype, (name, operand.name)


def tag_of(cpp_type):
    element = re.fullmatch(r"std::vector<(.*)>", cpp_type)
    return f"{tag_of(element[1])}[]" if element else TAGS.get(cpp_type, cpp_type)


def with_handwritten_ops():
    """A program with the ops that are not in the header, whose builders are written by hand."""
    import paddle

    paddle.enable_static()
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        x, i = paddle.static.data("x", [2]), paddle.full([1], 0, "int64")
        array = paddle.tensor.array_write(x, i, paddle.tensor.create_array("float32"))
        paddle.tensor.array_read(array, paddle.tensor.array_length(array))
        paddle._pir_ops.slice_array(array, [0], [1])
        paddle._pir_ops.slice_array_dense(array, [0])
        paddle._pir_ops.array_to_tensor(array, 0, True)
        paddle.assign(paddle.concat(paddle.split(x, 2)), paddle.zeros([2]))
        paddle.static.nn.cond(i < 1, lambda: x + 1, lambda: x + 2)
        paddle.static.nn.control_flow.Assert(i < 1, [x])
        paddle.static.nn.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, x * x), [i, x])
        paddle._pir_ops.fetch(paddle.expand(x, [2, 2]), "y", 0)
    return program


def test_the_handwritten_ops_that_we_emit_are_stored_as_paddle_stores_them(tmp_path):
    import paddle

    paddle.core.serialize_pir_program(with_handwritten_ops(), str(tmp_path / "m.json"))
    theirs = {op.name: op for op in rewrite.load(tmp_path / "m.json").walk()}
    # A parameter has no tags, and Paddle saves no op of a stack.
    unsaved = {PARAMETER, "cf.stack_create", "cf.tuple_push", "cf.tuple_pop", "cf.has_elements"}
    for name in ops_that_we_emit() - signatures().keys() - unsaved:
        op, definition = theirs[name], DEFINITIONS[name]
        stored = {key: tag for key, tag in op.tags.items() if key not in ANNOTATIONS}
        assert stored == {key: spec.tag for key, spec in definition.attributes.items()}, name
        for i in definition.literal_positions:
            assert op.operand(i).dtype == definition.operands[i].dtype, name
