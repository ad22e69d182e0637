"""Changing what a program takes and gives. Each edit is in place, and undone if it raises."""

from passes.surgery.cutting import cut
from passes.surgery.interface import add_output, rename
from passes.surgery.joining import join
from passes.surgery.resizing import set_input_shapes

__all__ = ["add_output", "cut", "join", "rename", "set_input_shapes"]
