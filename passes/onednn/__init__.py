"""Rewrites that make a program faster in Paddle's predictor with oneDNN, and maybe slower without.

There, each op costs about as much as four million multiply-adds before it does any work. A
convolution takes in its bias, a residual and an activation, and leaves its result with the channels
last. Any op without a oneDNN kernel has that copied to the plain layout first.
"""

from passes.cse import common_subexpressions
from passes.onednn.biases import bias_forms, fold_into_sums
from passes.onednn.broadcasts import tile_broadcasts
from passes.onednn.bypasses import carry_bypasses
from passes.onednn.channels import channel_forms, shuffle_forms
from passes.onednn.heads import head_forms
from passes.onednn.literals import unshare_literals
from passes.onednn.loops import plain_layers, widen_small_ops
from passes.onednn.pools import pool_forms
from passes.onednn.sampling import sampling_forms
from passes.onednn.upsampling import upsampling_forms
from passes.onednn.windows import window_forms
from passes.onednn.winograd import winograd

# These are repeated with the passes that every target has.
PASSES = (
    *(pool_forms, channel_forms, carry_bypasses, fold_into_sums, upsampling_forms),
    *(window_forms, head_forms, sampling_forms),
)
# These run once, afterwards, since those passes would undo or disturb them.
LAST_PASSES = (
    *(winograd, common_subexpressions),  # several layers may ask for the size of one image
    *(bias_forms, shuffle_forms),
    tile_broadcasts,
    *(plain_layers, widen_small_ops),
    unshare_literals,
)
