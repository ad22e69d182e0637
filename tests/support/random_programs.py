"""Seeded random programs, made of what tempts a pass and of what makes it unsafe.

Each seed turns some features on and leaves the others out: a write next to everything would keep
the passes from firing at all.
"""

import random
from contextlib import contextmanager

import numpy as np

import rewrite
from rewrite.analysis import settle_types, verify
from rewrite.ir import Block, TensorArrayType, TensorType

FEATURES = ("branches", "loops", "writes", "views", "arrays", "stacks", "dynamic", "careless")
"""With `careless`, a loop's operands have other readers, and blocks yield whatever is at hand."""

_DEEPEST = 3
_FLAG, _COUNT = TensorType("bool", (1,)), TensorType("int64", (1,))


def random_program(seed, *, features=None, dtype="float32"):
    """A program, and sets of feeds for it. It may fail on some of them."""
    generator = _Generator(seed, features, dtype)
    return generator.program(), [generator.feeds(i) for i in range(4)]


class _Generator:
    def __init__(self, seed, features, dtype):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        chosen = [f for f in FEATURES if self.chance(0.75 if f in FEATURES[:2] else 0.4)]
        self.features = set(chosen if features is None else features)
        self.dtype, self.b = dtype, rewrite.Builder(rewrite.Program(self.pick(1, 4)))
        self.rows = -1 if "dynamic" in self.features else 2
        self.scope, self.recipes, self.inlets, self.depth = [], [], [], 0
        weights = {
            None: {self.compute: 6, self.repeat: 2, self.identity: 2, self.constant: 1},
            "branches": {self.branch: 2.5, self.one_sided: 0.7, self.where: 1, self.flag: 1},
            "loops": {self.loop: 2},
            "writes": {self.write: 3, self.share: 0.5},
            "views": {self.view: 3},
            "arrays": {self.use_array: 3},
            "stacks": {self.use_stack: 1},
            "dynamic": {self.use_shape: 1},
        }
        self.steps = {
            s: w for f in weights if f in (None, *self.features) for s, w in weights[f].items()
        }

    def program(self):
        b = self.b
        self.scope += [b.input(name, [self.rows, 3], self.dtype) for name in "xy"]
        self.scope += [b.input("v", [3], self.dtype), b.input("n", [1], "int64")]
        self.scope += [b.input(name, [1], "bool") for name in "pq"]
        self.x, self.n = self.scope[0], self.scope[3]
        self.fill(self.random.randint(3, 12))
        for array in self.visible(TensorArrayType):
            self.scope += [b.array_length(array), self.last_element(array)]
        made = list(dict.fromkeys(v for v in self.visible(TensorType) if not self.is_source(v)))
        for value in [v for v in made[:-1] if self.chance(0.15 if v.use_count else 0.6)] + made[
            -1:
        ]:
            b.output(value)
        if not made:
            b.output(b.tanh(self.x))
        settle_types(b.program)
        verify(b.program)
        return b.program

    def feeds(self, i):
        rows = [2, 2] if self.rows > 0 else [(2, 2), (4, 4), (2, 1), (1, 2)][i]
        feeds = {name: self.array(size, 3) for name, size in zip("xy", rows, strict=True)}
        flags = {"p": np.array([i % 2 == 0]), "q": np.array([i < 2])}
        return feeds | flags | {"v": self.array(3), "n": np.array([(2, 3, 0, 1)[i]], np.int64)}

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def is_careless(self):
        return "careless" in self.features and self.chance(0.5)

    def array(self, *shape):
        return self.numbers.uniform(-1, 1, shape).astype(self.dtype)

    def visible(self, kind):
        return [value for value in self.scope if isinstance(value.type, kind)]

    def recent(self, values):
        return self.random.choice(values[-3:] if self.chance(0.6) else values)

    def like(self, type):
        return self.recent([value for value in self.scope if value.type == type])

    def tensor(self):
        return self.recent([v for v in self.visible(TensorType) if v.dtype == self.dtype])

    def is_source(self, value):
        return value.op is not None and value.op.short_name in ("data", "parameter")

    def fill(self, count):
        for step in self.random.choices(list(self.steps), list(self.steps.values()), k=count):
            made = step()
            self.scope += made if isinstance(made, list | tuple) else [made] * (made is not None)

    @contextmanager
    def inside(self, block):
        scope, inlets = self.scope, self.inlets
        self.scope, self.inlets = [*scope, *block.arguments], list(inlets)
        self.depth += 1
        with self.b.at(block):
            yield
        self.depth -= 1
        self.scope, self.inlets = scope, inlets

    # Straight-line code

    def compute(self):
        b, x = self.b, self.tensor()
        y, factor = self.like(x.type), self.pick(0.5, -1.0, 0.25)
        name = self.pick("add", "subtract", "multiply", "maximum")
        recipes = [
            lambda: b.tanh(x),
            lambda: b.sin(x),
            lambda: b.relu(x),
            lambda: b.scale(x, factor, bias=0.5),
            lambda: getattr(b, name)(x, y),
            lambda: getattr(b, name)(x, y),
        ]
        if x.shape[-1:] == (3,):
            recipes += [lambda: self.product(x), lambda: getattr(b, name)(x, self.weight(3))]
        if x.shape[1:] == (3,):
            recipes.append(lambda: b.mean(x, axis=[0]))
            if self.chance(0.3):  # out of range just when the loops on `n` are not entered
                recipes = [lambda: b.gather(b.concat([x, x, x], 0), self.last_index(), 0)]
        self.recipes.append(((x, y), recipe := self.pick(*recipes)))
        return recipe()

    def last_index(self):
        return self.b.scale(self.n, 1.0, bias=-1.0)

    def weight(self, *shape):
        return self.b.parameter(self.array(*shape))

    def product(self, x):
        return self.b.matmul(x, self.weight(3, 3), transpose_y=self.chance(0.3))

    def repeat(self):
        usable = [recipe for read, recipe in self.recipes if set(read) <= set(self.scope)]
        return self.recent(usable)() if usable else None

    def constant(self):
        shape = self.pick([3], [2, 3])
        value = self.b.full(shape=shape, value=self.pick(0, 1, 0.5), dtype=self.dtype)
        return self.pick(
            lambda: value, lambda: self.b.sin(value), lambda: self.b.tanh(self.weight(*shape))
        )()

    def identity(self):
        b, x = self.b, self.tensor()
        return self.pick(
            lambda: b.assign(x),
            lambda: b.assign(self.like(self.pick(_FLAG, _COUNT))),
            lambda: b.scale(x, 1.0),
            lambda: b.cast(x, dtype=self.dtype),
            lambda: b.add(x, b.full(shape=[1], value=0, dtype=self.dtype)),
            lambda: b.concat([x], 0),
        )()

    def use_shape(self):
        b, x = self.b, self.tensor()
        return self.pick(
            lambda: b.reshape(b.flatten(x, start_axis=0, stop_axis=-1), b.shape(x)),
            lambda: b.full_like(x, 0.5, dtype=self.dtype),
            lambda: b.cast(b.shape(x)[0:1], dtype="int64"),
        )()

    def view(self):
        b, x = self.b, self.tensor()
        if x.rank == 1:
            return b.squeeze(b.unsqueeze(x, [0]), [0])
        width = 1 if (x.size or 0) % 3 else 3
        return self.pick(
            lambda: b.transpose(x, perm=[1, 0]),
            lambda: b.transpose(x, perm=self.pick([1, 0], [0, 1])),
            lambda: b.reshape(x, self.pick([-1, width], [width, -1], [-1])),
            lambda: b.slice(x, [0], [1], axes=[0], infer_flags=[1], decrease_axis=[0]),
            lambda: b.slice(x, [0], [self.pick(2, 3)], axes=[1], infer_flags=[1]),
        )()

    def write(self):
        b, target = (
            self.b,
            self.like(self.pick(_FLAG, _COUNT)) if self.chance(0.2) else self.tensor(),
        )
        if self.is_source(target) or target in self.counters():
            return None
        if target.type in (_FLAG, _COUNT):
            return b.assign_out_(b.assign(self.like(target.type)), target)
        other = self.like(target.type)
        writes = [
            lambda: b.relu_(target),
            lambda: b.scale_(target, 0.5, bias=0.25),
            lambda: b.add_(target, other),
            lambda: b.assign_out_(b.sin(other), target),
        ]
        if target.shape[0] == -1 and self.chance(0.3):
            writes = [lambda: b.assign_out_(b.concat([other, other], 0), target)]
        result = self.pick(*writes)()
        return result if self.chance(0.6) else None

    def counters(self):
        """What keeps the loops finite."""
        return [v for v in self.scope if v.label is not None and v.label.startswith("counter")]

    def share(self):
        x = self.tensor()
        return None if self.is_source(x) else self.b.share_data_(x)

    # Arrays and stacks

    def use_array(self):
        b, arrays = self.b, self.visible(TensorArrayType)
        if not arrays or self.chance(0.2):
            return b.create_array(self.dtype, [self.like(self.x.type)])
        array, x = self.recent(arrays), self.like(self.x.type)
        action = self.pick("append", "append", "overwrite", "read", "length", "pop")
        if action in ("read", "length"):
            return self.last_element(array) if action == "read" else b.array_length(array)
        b.array_write(x, 0 if action == "overwrite" else b.array_length(array), array)
        return b.emit("array_pop", array).results[1] if action == "pop" else None

    def last_element(self, array):
        return self.b.array_read(array, self.b.scale(self.b.array_length(array), 1.0, bias=-1.0))

    def use_stack(self):
        b = self.b
        if not self.inlets or self.chance(0.2):
            self.inlets.append(b.stack_create())
        stack, inlet, outlet = self.pick(*self.inlets)
        b.tuple_push(inlet, b.sin(self.like(self.x.type)))
        if self.chance(0.6):
            return None
        return [*b.tuple_pop(outlet), b.has_elements(stack)]

    # Branches

    def flag(self):
        b = self.b
        return self.pick(
            lambda: b.logical_not(self.like(_FLAG)),
            lambda: b.logical_not(self.like(_FLAG)),
            lambda: b.full(shape=[1], value=self.chance(0.5), dtype="bool"),
            lambda: b.less_than(self.like(_COUNT), self.count(2)),
            self.set_flag,
            lambda: b.greater_than(b.reshape(b.sum(self.tensor()), [1]), 0.123),
        )()

    def set_flag(self):
        """How `break` and `continue` are saved."""
        b, flag = self.b, self.like(_FLAG)
        sides = [lambda: b.full(shape=[1], value=self.chance(0.5), dtype="bool")]
        sides.append(lambda: flag if self.is_careless() else b.assign(flag))
        return b.cond(self.like(_FLAG), *self.random.sample(sides, 2))

    def condition(self):
        return self.flag() if self.chance(0.35) else self.like(_FLAG)

    def count(self, value):
        return self.b.full(shape=[1], value=value, dtype="int64")

    def carried_types(self, most):
        others = [*self.visible(TensorArrayType)[-1:], self.like(_FLAG), self.like(_COUNT)]
        count = self.random.randint(0, most)
        return [
            (self.pick(*others) if self.chance(0.25) else self.tensor()).type for _ in range(count)
        ]

    def handed_on(self, block, types, first=()):
        """Values for a yield: the block's own and each once, unless it is careless."""
        values = list(first)
        for type in types:
            value = self.like(type)
            is_own = value.block is block and value not in values
            values.append(value if is_own or self.is_careless() else self.copy(value))
        return values

    def copy(self, value):
        if isinstance(value.type, TensorArrayType):
            return self.b.assign_array(value)
        return (
            self.b.cos(value)
            if value.dtype == self.dtype and self.chance(0.5)
            else self.b.assign(value)
        )

    def branch(self, condition=None, types=None, fake=False):
        if self.depth >= _DEEPEST and types is None:
            return None
        types = self.carried_types(3) if types is None else types
        blocks = [Block(), Block()]
        op = self.b.create("if", [condition or self.condition()], {}, types, [[b] for b in blocks])
        for block in blocks:
            with self.inside(block):
                if fake and block is blocks[1]:
                    self.b.yield_(
                        [self.b.full(shape=[1] * t.rank, value=0, dtype=t.dtype) for t in types]
                    )
                    continue
                self.fill(self.random.randint(0, 3))
                if types or self.chance(0.5):
                    self.b.yield_(self.handed_on(block, types))
        return op.results

    def one_sided(self):
        """What a `cond` of the old IR is translated to."""
        if self.depth >= _DEEPEST:
            return None
        b, condition = self.b, self.condition()
        types = [self.tensor().type for _ in range(self.pick(1, 1, 2))]
        yes = self.branch(condition, types, fake=True)
        self.fill(self.pick(0, 0, 0, 1))
        no = self.branch(b.logical_not(condition), types, fake=True)
        mask = b.cast(condition, dtype="int32")
        self.fill(self.pick(0, 0, 0, 1))
        return [b.select_input(mask, *pair) for pair in zip(no, yes, strict=True)]

    def where(self):
        """What `paddle.where` saves for a one-element condition."""
        b, condition, sides = self.b, self.condition(), []
        for _ in range(2):
            x = self.like(self.pick(self.x.type, self.x.type, TensorType(self.dtype, (3,))))
            side = self.pick(b.sin, self.product, self.product, lambda x: x)(x)
            sides.append(self.resized(side) if side.rank == 2 and self.chance(0.3) else side)
        self.scope += [side for side in sides if self.chance(0.2)]
        first, second, third = (b.full_like(v, 0.0, dtype=v.dtype) for v in (*sides, condition))
        zeros = b.add(b.add(first, second), b.cast(third, dtype=self.dtype))
        mask = b.cast(b.add(b.cast(condition, dtype=self.dtype), zeros), dtype="bool")
        sides = [b.add(side, zeros) for side in sides]
        self.fill(self.pick(0, 0, 1))
        return b.where(mask, *sides)

    def resized(self, x):
        """A tensor that broadcasts against `x`, at least where that has one row."""
        b = self.b
        return self.pick(
            lambda: b.sum(x, axis=[self.pick(0, 1)], keepdim=True),
            lambda: b.concat([x[:, 1:], x[:, :1]], 1),
            lambda: b.matmul(b.matmul(x, x, transpose_y=True), x),
            lambda: b.reshape(b.flatten(x, start_axis=0, stop_axis=-1), [-1, 3]),
            lambda: x[: self.pick(1, 2)],
        )()

    # Loops

    def loop(self):
        if self.depth >= _DEEPEST:
            return None
        b, types = self.b, self.carried_types(4)
        inits = [v if self.is_careless() else self.copy(v) for v in map(self.like, types)]
        limit, start = self.pick(self.n, self.n, self.count(0), self.count(2)), self.count(0)
        condition = b.less_than(start, limit)
        if self.chance(0.15):
            condition = b.full(shape=[1], value=self.chance(0.5), dtype="bool")
        if self.is_careless():
            condition = self.pick(condition, self.like(_FLAG))
            self.scope.append(condition)
        elif self.chance(0.3):  # a twin, which is read in or after the loop
            self.scope.append(b.less_than(self.count(0), limit))
        body = Block([_COUNT, *types])
        op = b.create("while", [condition, start, *inits], {}, [_COUNT, *types], [[body]])
        counter, *arguments = body.arguments
        counter.label = f"counter{b.program.op_count}"
        with self.inside(body):
            self.fill(self.random.randint(1, 4))
            nexts = []
            for argument in arguments:
                is_kept = self.chance(0.3) and argument not in nexts
                nexts = (
                    [*nexts, argument] if is_kept else self.handed_on(body, [argument.type], nexts)
                )
            following = b.scale(counter, 1.0, bias=1.0)
            b.yield_(b.less_than(following, limit), following, nexts)
        return op.results
