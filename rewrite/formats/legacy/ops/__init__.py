"""The translation of each legacy op. Importing a module registers its translations."""

from rewrite.formats.legacy.ops import arithmetic, layers, quantization, renamed, tensors  # noqa: F401

NEEDS_LOD = "needs LoD, the row offsets that travel with a tensor, which PIR does not support"

_LOD_OPS = ("gru", "lstm", "lstmp", "im2sequence", "crf_decoding", "ctc_align", "row_conv")
_LOD_PREFIXES = ("sequence_", "lod_", "beam_search")


def why_missing(type: str) -> str:
    """Why an op of this type has no translation."""
    if type in _LOD_OPS or type.startswith(_LOD_PREFIXES):
        return f"it {NEEDS_LOD}"
    return "no translation is known; a plug-in can add one"
