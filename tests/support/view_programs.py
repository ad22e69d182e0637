"""Programs of views, writes, branches and loops: parts for written ones, and seeded random ones."""

import math
import random

import numpy as np

import rewrite

PROLOGUE = """
    %x = data(name="x") : f32[3,4]
    %batch = data(name="batch") : f32[-1,4]
    %c = data(name="c") : bool[1]
    %n = data(name="n") : i64[1]
    %base = scale(%x, scale=2)
    %open = scale(%batch, scale=2)
"""
_X = np.linspace(0.1, 1.2, 12, dtype=np.float32).reshape(3, 4)
FEEDS = [{"x": _X, "batch": _X, "c": np.array([c]), "n": np.array([2])} for c in (True, False)]


def loop(body, init=None, following=None):
    """The text of a loop that runs %n times. It may carry a value, which the body knows as %old."""
    result, first, argument, then = (
        (", _", f", {init}", ", %old", f", {following}") if init else ("",) * 4
    )
    return f"""
        %zero = full(value=0) : i64[1]
        %go = less_than(%zero, %n)
        %count{result} = while(%go, %zero{first}) {{
            ^(%round{argument})
            {body}
            %next = increment(%round)
            %again = less_than(%next, %n)
            yield(%again, %next{then})
        }}
    """


def random_view_program(seed, *, control_flow=True, dynamic=False):
    """Return a program, and feeds that take it along different paths."""
    writer = _Writer(random.Random(seed), control_flow)
    rows = -1 if dynamic else 4
    writer.lines += [
        f'%x = data(name="x") : f64[{rows},3,2]',
        '%c = data(name="c") : bool[1]',
        '%n = data(name="n") : i64[1]',
    ]
    scope = [(writer.emit("scale(%x, scale=2)"), (4, 3, 2))]
    writer.statements(scope, writer.dice.randint(4, 10), depth=0)
    outputs = writer.dice.sample(scope, min(len(scope), writer.dice.randint(1, 2)))
    writer.lines.append(f"fetch({', '.join(name for name, _ in outputs)})")
    x = np.random.default_rng(seed).uniform(1, 2, (4, 3, 2))
    paths = [(True, 3), (False, 2), (True, 0)] if control_flow else [(True, 0)]
    feeds = [{"x": x, "c": np.array([c]), "n": np.array([n])} for c, n in paths]
    return rewrite.parse("\n".join(writer.lines)), feeds


def run_all(program, feed_sets, *, eager=False):
    """The outputs for each set of feeds, in one list."""
    evaluator = rewrite.Evaluator(program, eager=eager)
    return [output for feeds in feed_sets for output in evaluator(feeds)]


def agree(first, second):
    return all(np.allclose(a, b, rtol=1e-12, atol=0) for a, b in zip(first, second, strict=True))


class _Writer:
    """Writes the text form. A scope lists each visible tensor with its shape."""

    def __init__(self, dice, control_flow):
        self.dice, self.control_flow, self.lines, self.count = dice, control_flow, [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def statements(self, scope, count, depth):
        kinds = [self.view] * 5 + [self.write] * 3 + [self.compute]
        for _ in range(count):
            if self.control_flow and depth < 2 and self.dice.random() < 0.2:
                self.dice.choice([self.branch, self.loop])(scope, depth + 1)
            else:
                scope.append(self.dice.choice(kinds)(scope, *self.dice.choice(scope)))

    def view(self, scope, x, shape):
        dice, rank = self.dice, len(shape)
        kind = dice.choice(["slice", "index", "stride", "transpose", "reshape", "other"])
        axis = dice.randrange(rank)
        size, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
        start = dice.randrange(size)
        if kind == "slice":
            end = dice.randint(start + 1, size)
            text = f"slice({x}, [{start - size * dice.randint(0, 1)}], [{end}], axes=[{axis}])"
            return self.emit(text), (*before, end - start, *after)
        if kind == "index" and rank > 1:
            text = f"slice({x}, [{start}], [{start + 1}], axes=[{axis}], decrease_axis=[{axis}])"
            return self.emit(text), before + after
        if kind == "stride":
            step = dice.choice([2, -1, -2])
            end = 99 if step > 0 else -99
            text = f"strided_slice({x}, [{start}], [{end}], [{step}], axes=[{axis}])"
            return self.emit(text), (*before, len(range(size)[start::step]), *after)
        if kind == "transpose":
            perm = dice.sample(range(rank), rank)
            return self.emit(f"transpose({x}, perm={perm})"), tuple(shape[i] for i in perm)
        if kind == "reshape":
            count = math.prod(shape)
            first = dice.choice([n for n in range(1, count + 1) if count % n == 0])
            new = (first, count // first)
            return self.emit(f"reshape({x}, shape={list(new)})"), new
        if rank > 1 and dice.random() < 0.5:
            return self.emit(f"diagonal({x}, axis1=0, axis2=1)"), (*shape[2:], min(shape[:2]))
        if rank > 1 and axis and size > 1:
            pieces = [self.name() for _ in range(size)]
            whole = self.emit(f"reshape({x}, shape={list(shape)})")
            self.lines.append(f"{', '.join(pieces)} = unbind({whole}, axis={axis})")
            return pieces[start], before + after
        return self.emit(f"unsqueeze({x}, [{axis}])"), (*before, 1, size, *after)

    def write(self, scope, x, shape):
        kind, bias = self.dice.randrange(5), self.dice.randint(1, 99)
        if kind == 0:
            axis = self.dice.randrange(len(shape))
            start = self.dice.randrange(shape[axis])
            region = f"[{start}], [{start + 1}], [1], axes=[{axis}]"
            return self.emit(f"set_value_({x}, {region}, values=[{bias}.{self.count}])"), shape
        if kind == 1:
            return self.emit(f"fill_({x}, {bias}.5)"), shape
        if kind == 2:
            total = self.emit(f"mean({self.dice.choice(scope)[0]})")
            return self.emit(f"add_({x}, {total})"), shape
        return self.emit(f"scale_({x}, scale=1.5, bias={bias})"), shape

    def compute(self, scope, x, shape):
        return self.emit(self.dice.choice([f"assign({x})", f"scale({x}, scale=3)"])), shape

    def same_shape(self, scope, shape):
        return self.dice.choice([name for name, other in scope if other == shape])

    def branch(self, scope, depth):
        result, shape = self.name(), self.dice.choice(scope)[1]
        for opening in (f"{result} = if(%c) {{", "} else {"):
            self.lines.append(opening)
            inner = list(scope)
            self.statements(inner, self.dice.randint(0, 3), depth)
            self.lines.append(f"yield({self.same_shape(inner, shape)})")
        self.lines.append("}")
        scope.append((result, shape))

    def loop(self, scope, depth):
        carried = self.dice.choices(scope, k=self.dice.randint(1, 2))
        results = [(self.name(), shape) for _, shape in carried]
        arguments = [(self.name(), shape) for _, shape in carried]
        zero, counter = self.emit("full(value=0) : i64[1]"), self.name()
        go = self.emit(f"less_than({zero}, %n)")

        def listed(values):
            return ", ".join(name for name, _ in values)

        self.lines.append(f"_, {listed(results)} = while({go}, {zero}, {listed(carried)}) {{")
        self.lines.append(f"^({counter}, {listed(arguments)})")
        inner = scope + arguments
        self.statements(inner, self.dice.randint(1, 4), depth)
        following = self.emit(f"increment({counter})")
        again = self.emit(f"less_than({following}, %n)")
        yielded = ", ".join(self.same_shape(inner, shape) for _, shape in carried)
        self.lines.append(f"yield({again}, {following}, {yielded}) }}")
        scope += results
