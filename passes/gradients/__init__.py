"""Reverse-mode differentiation, as a rewrite that appends a backward pass to a program.

`variables` finds what the loss depends on, `sweep` walks those ops backwards, and `tape` hands it
the forward values. `regions` and `arrays` reverse control flow and tensor arrays; every other op
has a rule in `rules`, which is loaded when the first gradient is asked for.
"""

from passes.gradients.backward import UnusedValueWarning, append_backward
from passes.gradients.forward import Forward
from passes.gradients.registry import gradient_rule

__all__ = ["Forward", "UnusedValueWarning", "append_backward", "gradient_rule"]
