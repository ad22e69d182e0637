"""The rewrites, the default pipeline, and optimizing programs, files and folder trees."""

from passes.files import optimize_file
from passes.optimizer import optimize
from passes.settings import Settings

__all__ = ["Settings", "optimize", "optimize_file"]
