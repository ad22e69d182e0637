"""Optimizing every program of a folder tree.

`run` decides what is to do. Each of its `jobs` goes to a process of `workers`, here or on a Dask
`cluster`, and is saved aside. Only the process that holds the `mirror` moves results into place,
after noting them in the `record`, so a worker may die, or run twice, at any moment.
"""

from passes.batch.report import Outcome, TreeReport
from passes.batch.run import optimize_tree

__all__ = ["Outcome", "TreeReport", "optimize_tree"]
