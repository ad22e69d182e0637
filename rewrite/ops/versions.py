"""How the format versions differ. Op definitions describe the newest; these tables, the older."""

from rewrite.ir import short_name

NEWEST_VERSION = 4
RELEASES = {1: "3.0", 2: "3.1", 3: "3.2", 4: "3.3"}

_POOLS = ("pool2d", "lp_pool2d", "pool3d")
_INTERPOLATIONS = ("nearest", "linear", "bilinear", "bicubic", "trilinear")

# (op, attribute) -> (the version that widened it, its tag before, its tag since)
WIDENED = {
    **{(op, name): (2, "i32[]", "i64[]") for op in _POOLS for name in ("strides", "paddings")},
    ("pool3d", "kernel_size"): (2, "i32[]", "i64[]"),
    ("expand_as", "target_shape"): (2, "i32[]", "i64[]"),
    ("kthvalue", "k"): (2, "i32", "i64"),
    ("leaky_relu", "negative_slope"): (4, "f32", "f64"),
    ("softplus", "beta"): (4, "f32", "f64"),
    ("softplus", "threshold"): (4, "f32", "f64"),
    ("logit", "eps"): (4, "f32", "f64"),
    ("pad3d", "pad_value"): (4, "f32", "f64"),
    ("group_norm", "epsilon"): (4, "f32", "f64"),
    ("add_group_norm_silu", "epsilon"): (4, "f32", "f64"),
    ("group_norm_silu_xpu", "epsilon"): (4, "f32", "f64"),
    **{(f"{mode}_interp", "scale"): (4, "f32[]", "f64[]") for mode in _INTERPOLATIONS},
    ("top_p_sampling", "seed"): (4, "i32", "i64"),
}

# (op, attribute) -> (the version that added it, the value that means what older ones did)
ADDED = {
    ("repeat_interleave", "output_size"): (3, -1),
    ("repeat_interleave_with_tensor_index", "output_size"): (3, -1),
}


def tag_in_version(op_name: str, attribute: str, newest_tag: str, version: int) -> str | None:
    """The tag that this version stores an attribute with; None if it has no such attribute."""
    key = (short_name(op_name).removesuffix("_"), attribute)
    if key in ADDED and version < ADDED[key][0]:
        return None
    since, older_tag, _ = WIDENED.get(key, (0, newest_tag, newest_tag))
    return older_tag if version < since else newest_tag
