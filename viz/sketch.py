"""From ops to a picture with a node for each, but for the constants, which go in their users."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rewrite.analysis import effects_of
from rewrite.errors import PirwError
from rewrite.ir import FETCH, IF, INPUTS, WHILE, Names, NullType, Op, Program, Value
from rewrite.ops import DEFINITIONS
from viz import wording
from viz.picture import Details, Edge, Flow, Frame, Node, Picture, Row
from viz.style import family_of

Frames = tuple[Frame, ...]


class Sketch:
    """Draws ops into `picture`, and knows the node of each op and value.

    An op with regions becomes a frame with a node at its head, and one at its end for the results.
    A value from an op that is not drawn becomes a small node of its own.
    """

    def __init__(self, name: wording.Namer, names: Names | None = None) -> None:
        self.picture = Picture()
        self.node_of: dict[Op | Value, Node] = {}
        self._name, self._names = name, names
        self._unfolded: Collection[Op] = ()
        self._folds: dict[Op, bool] = {}

    @classmethod
    def of(cls, program: Program, unfolded: Collection[Op] = ()) -> "Sketch":
        """The whole program. The constants in `unfolded` get nodes of their own."""
        names = Names(program)
        sketch = cls(names.__getitem__, names)
        sketch.draw(program.block.ops, unfolded)
        return sketch

    def draw(self, ops: Iterable[Op], unfolded: Collection[Op] = ()) -> None:
        self._unfolded = unfolded
        self._draw_all(ops, ())

    def source_of(self, value: Value) -> Node:
        """The node that gives the value."""
        if value not in self.node_of:
            node = self.node_of[value] = self._add("", None, (), form="value", family="data")
            node.title, node.gives = self._name(value), [("", str(value.type))]
            if value.op is not None and wording.is_constant_op(value.op):
                node.facts = [wording.constant_text(value.op)]
            node.value, node.op_count = value, 0
            node.details = Details(node.title, self._given([value]))
        return self.node_of[value]

    # Nodes

    def _draw_all(self, ops: Iterable[Op], frames: Frames) -> None:
        for op in ops:
            if op in self.node_of or self._is_folded(op):
                continue
            if not op.regions:
                node = self._op_node(op, frames)
                self._read(node, op, range(len(op.operands)))
                self._give(node, op.results)
            elif _is_plain_loop(op):
                self._draw_loop(op, frames)
            else:
                self._draw_regions(op, frames)
            for value in (*op.operands[1:], *op.captures()) if op.regions else ():
                if value and value in self.node_of:
                    self._keep_above(self.node_of[value], self.node_of[op])

    def _add(self, title: str, op: Op | None, frames: Frames, **fields: Any) -> Node:
        node = Node(f"n{len(self.picture.nodes)}", title, frames=frames, op=op, **fields)
        if op is not None:
            node.family = family_of(op.name)
            if isinstance(layer := op.attrs.get("struct_name"), str):
                node.layer = tuple(filter(None, layer.split("/")))
        return self.picture.add(node)

    def _details(self, op: Op) -> Details:
        return wording.details(op, self._name, self._names.number(op) if self._names else None)

    def _given(self, values: Sequence[Value]) -> list[Row]:
        return [Row("gives", "", self._name(value), str(value.type)) for value in values]

    def _op_node(self, op: Op, frames: Frames) -> Node:
        node = self.node_of[op] = self._add(op.short_name, op, frames, essence=wording.essence(op))
        if op.name in (FETCH, *INPUTS) and not wording.is_constant_op(op):
            node.form, node.facts = "port", [str(op.attrs.get("name", ""))]
        else:
            node.facts = wording.telling_attributes(op)
        node.weights = [op.weight] if op.weight else []
        node.details = self._details(op)
        return node

    def _open(self, op: Op, frames: Frames) -> tuple[Node, Frames]:
        """The head of an op with regions, and the frames inside it."""
        head = self._op_node(op, frames)
        number = f" at op {self._names.number(op)}" if self._names else ""
        head.form, head.frames = "gate", (*frames, Frame(head.key, "owner", head.title + number))
        head.essence = op.name  # its results are the end's
        return head, head.frames

    def _close(self, op: Op, frames: Frames) -> Node:
        end = self._add(f"end {op.short_name}", op, frames, form="gate", op_count=0)
        end.essence = wording.essence(op)
        end.details = Details(f"results of {frames[-1].title}", self._given(op.results))
        self._give(end, op.results)
        return end

    def _argument(self, title: str, op: Op, argument: Value, frames: Frames) -> Node:
        node = self._add(title, op, frames, form="value", op_count=0, essence=str(argument.type))
        node.value = argument
        node.details = Details(f"{title} {self._name(argument)}", self._given([argument]))
        self._give(node, [argument])
        return node

    def _draw_regions(self, op: Op, outer: Frames) -> None:
        head, frames = self._open(op, outer)
        self._read(head, op, range(len(op.operands)))
        ends = []
        for index, block in enumerate(op.blocks):
            is_branch = op.name == IF and index < 2
            title = ("true", "false")[index] if is_branch else f"block {index}"
            inside = (*frames, Frame(f"{head.key}_{index}", "block", title))
            first = len(self.picture.nodes)
            for argument in block.arguments:
                self._argument("argument", op, argument, inside)
            self._draw_all(block.ops, inside)
            made = (self.picture.nodes[f"n{i}"] for i in range(first, len(self.picture.nodes)))
            if entry := next((node for node in made if node.frames), None):
                self.picture.edges.append(Edge(head.key, entry.key, "control", (0, index)))
            if block.terminator is not None:
                ends.append(self.node_of[block.terminator])
        if op.results:
            end = self._close(op, frames)
            self.picture.edges += [Edge(n.key, end.key, slot=(0, i)) for i, n in enumerate(ends)]

    def _draw_loop(self, op: Op, outer: Frames) -> None:
        (body,) = op.blocks
        last = body.terminator
        assert last is not None
        head, frames = self._open(op, outer)
        head.facts.append("repeats while true:")
        self._read(head, op, [0], "start")
        carried = [self._argument("carried", op, value, frames) for value in body.arguments]
        for position, node in enumerate(carried, 1):
            self._read(node, op, [position], "start")
            self._keep_above(head, node)
            node.details = self._carried(op, last, position)
        self._draw_all(body.ops[:-1], frames)
        for inner in body.ops[:-1]:
            is_fed = any(v and v.block is body and v in self.node_of for v in inner.operands)
            if not is_fed and not self._is_folded(inner):
                self._keep_above(head, self.node_of[inner])
        for position, node in enumerate([head, *carried]):
            self._read(node, last, [position], "next", "carry")
        end = self.node_of[last] = self._close(op, frames)
        end.op_count += 1
        end.folded.append(self._details(last))
        for value in last.operands:
            if value is not None and value in self.node_of:
                self._keep_above(self.node_of[value], end)
        self._read(end, last, [result.index + 1 for result in op.results if result.use_count])

    def _carried(self, loop: Op, last: Op, position: int) -> Details:
        """One value of a loop: where it starts, what it becomes, and its name after the loop."""
        argument, result = loop.blocks[0].arguments[position - 1], loop.results[position - 1]
        rows = [
            wording.operand_row(label, value, self._name)
            for label, op in (("start", loop), ("next", last))
            if (value := op.operands[position]) is not None
        ]
        after = Row("related", "after the loop", self._name(result), str(result.type))
        return Details(f"carried {self._name(argument)}", [*rows, *self._given([argument]), after])

    def _give(self, node: Node, values: Sequence[Value]) -> None:
        self.node_of.update(dict.fromkeys(values, node))
        present = [value for value in values if not isinstance(value.type, NullType)]
        if node.form != "port" or not node.op or node.op.name != FETCH:
            shown = [value for value in present if value.use_count] or present[:1]
            node.gives = [(self._name(value), str(value.type)) for value in shown]

    # Edges

    def _keep_above(self, upper: Node, lower: Node) -> None:
        self.picture.edges.append(Edge(upper.key, lower.key, "order"))

    def _read(
        self, node: Node, op: Op, positions: Iterable[int], role: str = "", flow: Flow | None = None
    ) -> None:
        """Give the node an edge or a line of text for each of these operands of `op`."""
        drawn, folded, is_far = [], [], False
        for position in positions:
            if (value := op.operands[position]) is None:
                continue
            source = value.op
            if source is not None and self._is_folded(source):
                name = role or wording.operand_name(op, position)
                folded.append(f"{name} = {wording.constant_text(source)}")
                node.essence += f" {role or position}:{wording.essence(source)}"
                node.weights += [source.weight] if source.weight else []
                if source not in self.node_of:
                    self.node_of[source] = node
                    node.op_count += 1
                    node.folded.append(self._details(source))
                continue
            drawn.append(self._name(value))
            kind = flow or _flow(op, position)
            is_far |= kind == "capture"
            slot = (value.index if source else 0, 0 if role else position)
            edge = Edge(self.source_of(value).key, node.key, kind, slot, drawn[-1])
            self.picture.edges.append(edge)
        node.facts = [*node.facts, *folded] if role else [*folded, *node.facts]
        if role:
            node.facts += [f"{role} = {name}" for name in drawn]
        elif len(drawn) > 1 or is_far:  # edges alone show neither an order nor a far source well
            node.reads = ", ".join(drawn)

    def _is_folded(self, op: Op) -> bool:
        """A constant keeps its node when nothing uses it, or when it matters which one it is."""
        if op not in self._folds:
            uses = op.result.uses if wording.is_constant_op(op) and op not in self._unfolded else []
            self._folds[op] = bool(uses) and not any(
                user.name == FETCH or position in _written_positions(user)
                for user, position in uses
            )
        return self._folds[op]


def _is_plain_loop(op: Op) -> bool:
    """Whether this is a `while` whose operands, arguments, yield and results line up."""
    if op.name != WHILE or len(op.blocks) != 1 or (last := op.blocks[0].terminator) is None:
        return False
    carried = len(op.blocks[0].arguments)
    return len(op.operands) == len(last.operands) == carried + 1 and len(op.results) == carried


def _written_positions(op: Op) -> list[int]:
    try:
        effects = effects_of(op)
    except PirwError:  # an op that lacks an attribute is still drawn
        return []
    return [DEFINITIONS[op.name].positions[name] for name in effects.writes] if effects else []


def _flow(op: Op, position: int) -> Flow:
    if position in _written_positions(op):
        return "write"
    if position == 0 and op.name in DEFINITIONS and DEFINITIONS[op.name].view:
        return "view"
    return "data" if op.operand(position).block is op.block else "capture"
