"""The groups of passes from which the targets make their pipelines."""

from passes import control_flow, fusion, nearest, onednn
from passes.constant_folding import fold_constants
from passes.cse import common_subexpressions
from passes.dce import dead_code
from passes.identities import remove_identities
from passes.rearrangements import merge_rearrangements
from passes.shape_arithmetic import reduce_shape_arithmetic
from passes.type_inference import infer_types
from rewrite import repeat

simplify = repeat(
    "simplify",
    dead_code,
    *control_flow.PASSES,
    fold_constants,
    reduce_shape_arithmetic,
    merge_rearrangements,
    remove_identities,
    fusion.absorb_transposes,
    fusion.absorb_padding,
    common_subexpressions,
    infer_types,
    summary="The rewrites that help every runtime, repeated until they find nothing.",
)

# These wait until nothing is left to simplify, so that each weight is changed once if it can be.
# Activations come first: a layer would take in the constants by which they are known.
_FUSIONS = (fusion.fuse_activations, fusion.fold_affine, fusion.merge_layers)

fuse_for_speed = repeat(
    "fuse-for-speed",
    simplify,
    *_FUSIONS,
    fusion.merge_siblings,
    fusion.fast_forms,
    fusion.absorb_enlargements,  # after the bias has its form, and before the resize loses its own
    nearest.copy_nearest,
    summary="Simplify, fuse, and write what is left in the form that Paddle runs fastest.",
)

# With oneDNN, a split costs about as much as the layers that merging would spare.
finish_for_onednn = repeat(
    "finish-for-onednn",
    *(each for each in fuse_for_speed.passes if each is not fusion.merge_siblings),
    summary="Write what has no form of its own for oneDNN as Paddle runs it fastest.",
)

fuse_for_onednn = repeat(
    "fuse-for-onednn",
    *(each for each in finish_for_onednn.passes if each is not nearest.copy_nearest),
    *onednn.PASSES,
    summary="Simplify, fuse, and write what is left in the form that oneDNN runs fastest.",
)

fuse_for_size = repeat(
    "fuse-for-size",
    simplify,
    *_FUSIONS,
    fusion.plain_forms,
    summary="Simplify and fuse, toward the fewest and plainest ops.",
)
