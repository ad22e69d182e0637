"""The work that every engine is given: a list of ops, and the number of rewrites it holds."""

from itertools import cycle, islice
from typing import NamedTuple

SHAPE = (4, 4, 4)
PERMS = ((1, 0, 2), (0, 2, 1))

# 49 rules outer(inner(x)) -> outer(x). The program has their roots but none of their inner ops.
OUTERS = ("relu", "tanh", "sigmoid", "exp", "abs", "sin", "cos")
INNERS = ("floor", "ceil", "sqrt", "log", "erf", "tan", "atan")


class Node(NamedTuple):
    """An op. An input is the number of an earlier op, counted from 1; 0 is the program's input."""

    name: str
    inputs: tuple[int, ...]
    perm: tuple[int, ...] | None = None


class Workload(NamedTuple):
    nodes: list[Node]
    rewrites: int
    ops_after: int


def chain(ops: int) -> Workload:
    """transpose, transpose, relu: two transposes become one."""
    nodes = []
    for last in range(0, ops - 2, 3):
        nodes += [Node("transpose", (last + i,), perm) for i, perm in enumerate(PERMS)]
        nodes.append(Node("relu", (last + 2,)))
    return Workload(nodes, len(nodes) // 3, len(nodes) // 3 * 2)


def fifty_rules(ops: int) -> Workload:
    """A pair of transposes in every 100 ops, and 49 more rules that never match."""
    nodes = []
    for last in range(0, ops - 99, 100):
        nodes += [Node("transpose", (last + i,), perm) for i, perm in enumerate(PERMS)]
        nodes += [Node(name, (last + i,)) for i, name in enumerate(islice(cycle(OUTERS), 98), 2)]
    return Workload(nodes, len(nodes) // 100, len(nodes) // 100 * 99)


def commutative(ops: int) -> Workload:
    """x * sigmoid(x), written both ways round, becomes silu(x)."""
    nodes = []
    for last in range(0, ops - 2, 3):
        factors = (last, last + 1) if last % 2 else (last + 1, last)
        nodes += [Node("sigmoid", (last,)), Node("multiply", factors), Node("tanh", (last + 2,))]
    return Workload(nodes, len(nodes) // 3, len(nodes) // 3 * 2)


def two_roots(ops: int) -> Workload:
    """square(x) and abs(x), side by side, become a = abs(x) and a * a."""
    nodes = []
    for last in range(0, ops - 2, 3):
        nodes += [Node("abs", (last,)), Node("square", (last,)), Node("add", (last + 1, last + 2))]
    return Workload(nodes, len(nodes) // 3, len(nodes))


def mixed(ops: int) -> Workload:
    """A third each of chain, commutative and two_roots, with all three rules at once."""
    parts = [make(ops // 3) for make in (chain, commutative, two_roots)]
    nodes: list[Node] = []
    for part in parts:
        nodes += [n._replace(inputs=tuple(i + len(nodes) for i in n.inputs)) for n in part.nodes]
    return Workload(nodes, sum(p.rewrites for p in parts), sum(p.ops_after for p in parts))


def three_rules(ops: int) -> Workload:
    """The chain, with the commutative rule and the rule with two roots added."""
    return chain(ops)


WORKLOADS = {
    make.__name__: make for make in (chain, fifty_rules, three_rules, mixed, commutative, two_roots)
}
