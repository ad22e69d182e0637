"""Rewrites that put the work of several ops into one, and choose each op's fastest form."""

from passes.fusion.activations import fuse_activations
from passes.fusion.affine_folding import fold_affine
from passes.fusion.enlargements import absorb_enlargements
from passes.fusion.forms import fast_forms, plain_forms
from passes.fusion.layer_merging import merge_layers, merge_siblings
from passes.fusion.padding import absorb_padding
from passes.fusion.transposes import absorb_transposes

__all__ = [
    "absorb_enlargements",
    "absorb_padding",
    "absorb_transposes",
    "fast_forms",
    "fold_affine",
    "fuse_activations",
    "merge_layers",
    "merge_siblings",
    "plain_forms",
]
