"""Writing legacy programs by hand, so that tests can have old ops and leave attributes out."""

import io

import numpy as np

from rewrite import Builder
from rewrite.formats.legacy.messages import ATTRIBUTE_FIELDS, program_message
from rewrite.formats.pir.pdiparams import write_weights
from rewrite.ir import DTYPES

TENSOR, FEEDS, FETCHES, SCOPES, ARRAY = 7, 9, 10, 11, 13


class Typed:
    """An attribute that is stored in another field than its Python type suggests."""

    def __init__(self, field, value):
        self.field, self.value = field, value

    def __repr__(self):
        return repr(self.value)


def longs(*values):
    return Typed("i64s", values)


def _field_for(value):
    if isinstance(value, list | tuple):
        return _field_for(value[0] if value else 0) + "s"
    return {bool: "flag", int: "i32", float: "f32", str: "text"}[type(value)]


def _set_attribute(message, value):
    field, value = (
        (value.field, value.value) if type(value) is Typed else (_field_for(value), value)
    )
    message.type = ATTRIBUTE_FIELDS.index(field)
    if field == "scalars":
        for number in value:
            message.scalars.add(type=3, f64=number)
    elif field.endswith("s"):
        getattr(message, field).extend(v.encode() if type(v) is str else v for v in value)
    else:
        setattr(message, field, value.encode() if type(value) is str else value)


def records(weights):
    b, file = Builder(), io.BytesIO()
    for name, array in weights.items():
        b.parameter(array, name=name)
    write_weights(b.program, file)
    return file.getvalue()


class LegacyModel:
    def __init__(self, version=2004002):
        self.message = program_message()()
        self.message.version.number = version
        self.block = self.message.blocks.add(index=0, parent=-1)
        self.feeds, self.weights, self.fetched = {}, {}, []
        self.declare("feed", kind=FEEDS, persistable=True)
        self.declare("fetch", kind=FETCHES, persistable=True)

    def declare(self, name, shape=(), dtype="float32", kind=TENSOR, persistable=False, lod=0):
        variable = self.block.variables.add(name=name.encode(), persistable=persistable)
        variable.type.kind = kind
        if kind in (TENSOR, ARRAY):
            dense = variable.type.dense if kind == TENSOR else variable.type.array
            dense.tensor.dtype, dense.lod_level = DTYPES[str(dtype)].code, lod
            dense.tensor.dims.extend(shape)
        return name

    def feed(self, name, array, shape=None, col=None, lod=0):
        self.declare(name, array.shape if shape is None else shape, array.dtype, lod=lod)
        self.op("feed", {"X": "feed"}, {"Out": name}, col=len(self.feeds) if col is None else col)
        self.feeds[name] = array
        return name

    def weight(self, name, array):
        self.weights[name] = array
        return self.declare(name, array.shape, array.dtype, persistable=True)

    def fetch(self, *names):
        for name in names:
            self.op("fetch", {"X": name}, {"Out": "fetch"}, col=len(self.fetched))
            self.fetched.append(name)
        return self

    def op(self, type, inputs, outputs, /, **attrs):
        op = self.block.ops.add(type=type.encode())
        for slots, given in ((op.inputs, inputs), (op.outputs, outputs)):
            for slot, names in given.items():
                listed = [names] if isinstance(names, str) else names
                slots.add(name=slot.encode(), variables=[name.encode() for name in listed])
        for name, value in attrs.items():
            _set_attribute(op.attributes.add(name=name.encode()), value)

    def nested(self, fill):
        """Fill a new block by calling `fill`, and return the attribute that names it."""
        outer = self.block
        self.block = self.message.blocks.add(index=len(self.message.blocks), parent=outer.index)
        index = self.block.index
        fill()
        self.block = outer
        return Typed("block", index)

    def save(self, folder, name="inference.pdmodel", weights="inference.pdiparams"):
        """With `weights` None, each variable gets a file of its own."""
        folder.mkdir(parents=True, exist_ok=True)
        self.message.blocks[0].ops.sort(key=lambda op: op.type != b"feed")  # as Paddle needs it
        (folder / name).write_bytes(self.message.SerializeToString())
        if weights is None:
            for variable, array in self.weights.items():
                (folder / variable).parent.mkdir(exist_ok=True)
                (folder / variable).write_bytes(records({variable: array}))
        elif self.weights:
            (folder / weights).write_bytes(records(self.weights))
        return folder / name


def small_model(bias="layer/b"):
    """relu(x @ w + b), and its expected output."""
    rng, m = np.random.default_rng(0), LegacyModel()
    x, w, b = (rng.standard_normal(shape, np.float32) for shape in ((2, 3), (3, 4), (4,)))
    m.feed("x", x, (-1, 3))
    m.op("mul", {"X": "x", "Y": m.weight("w", w)}, {"Out": m.declare("p", (-1, 4))})
    m.op("elementwise_add", {"X": "p", "Y": m.weight(bias, b)}, {"Out": "p"}, axis=1)
    m.op("relu", {"X": "p"}, {"Out": m.declare("y", (-1, 4))})
    return m.fetch("y"), np.maximum(x @ w + b, 0)
