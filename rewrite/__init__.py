"""A graph-rewrite engine for the programs that PaddlePaddle 3 saves."""

from rewrite.builder import Builder
from rewrite.formats import load, save
from rewrite.ir import Block, Op, Program, Value

__all__ = ["Block", "Builder", "Op", "Program", "Value", "load", "save"]
