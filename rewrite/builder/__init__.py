"""Making ops and control flow from Python."""

from rewrite.builder.builder import Builder

__all__ = ["Builder"]
