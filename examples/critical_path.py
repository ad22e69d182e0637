"""An analysis with networkx: the longest chain of ops that must run one after another.

pirw optimize IN.json -o OUT.json --plugin examples/critical_path.py
"""

from collections import Counter

import networkx as nx

from rewrite import Op, program_pass
from rewrite.analysis import dependence_graph


@program_pass("critical-path")
def critical_path(program, context, *, top=3):
    """Report how deep the program is, and which ops make it so."""
    graph = dependence_graph(program)  # unlike program.graph, it has edges for in-place writes
    path = [node for node in nx.dag_longest_path(graph) if isinstance(node, Op)]
    common = Counter(op.short_name for op in path).most_common(top)
    listed = ", ".join(f"{count} {name}" for name, count in common)
    context.warn(f"{len(path)} of {program.op_count} ops are on the critical path: {listed}")
