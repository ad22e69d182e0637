"""Both versions of each interpolation."""

import numpy as np

from tests.support.legacy_cases.common import (
    CUBE,
    IMAGE,
    VOLUME,
    case,
    each,
    f32,
    i32,
    ones,
)

_corners = [{"align_corners": False}, {"align_corners": False, "align_mode": 0}]
for _how in ("nearest", "bilinear"):
    _both = f"{_how}_interp {_how}_interp_v2"
    case(_both, IMAGE, *_corners, {"data_layout": "NHWC"}, out_h=9, out_w=4, interp_method=_how)
    case(_both, {"X": IMAGE, "OutSize": i32(5, 9)}, out_h=-1, out_w=-1, interp_method=_how)
    case(_both, {"X": IMAGE, "OutSize": i32(5, 9), "SizeTensor": ones(3, 8)}, interp_method=_how)
    case(f"{_how}_interp", IMAGE, *_corners, scale=2.0, out_h=3, out_w=3, interp_method=_how)
    case(f"{_how}_interp_v2", IMAGE, *_corners, scale=[1.5, 0.7], interp_method=_how)
    case(f"{_how}_interp_v2", {"X": IMAGE, "Scale": f32(1.5)}, *_corners, interp_method=_how)
_planar = "nearest_interp nearest_interp_v2 bilinear_interp bilinear_interp_v2 bicubic_interp_v2"
case(_planar, IMAGE, *each(interp_method="nearest"), out_h=9, out_w=4)
case(_planar, IMAGE, out_h=9, out_w=4, interp_method="bilinear", align_corners=False)
case("bicubic_interp", IMAGE, out_h=9, out_w=4, like="bicubic_interp_v2")
case("bilinear_interp", {"X": IMAGE, "Scale": f32(2)})
for _how, _x, _sizes in (
    ("linear", CUBE, {"out_w": 7}),
    ("bicubic", IMAGE, {"out_h": 9, "out_w": 4}),
    ("trilinear", VOLUME, {"out_d": 3, "out_h": 6, "out_w": 7}),
):
    _v2, _method = f"{_how}_interp_v2", {"interp_method": _how}
    case(_v2, _x, *_corners, {"data_layout": "NHWC"}, **_sizes, **_method)
    case(_v2, _x, *_corners, scale=[1.5] * len(_sizes), **_method)
    case(_v2, {"X": _x, "Scale": f32(1.5)}, *_corners, **_method)
    case(_v2, {"X": _x, "OutSize": i32(*_sizes.values())}, **_method)
    case(_v2, {"X": _x, "SizeTensor": ones(*_sizes.values())}, **_method)
    # The executor has lost the first version. At a whole scale, it is the same as the second.
    _v1, _method = f"{_how}_interp", _method | {"like": _v2}
    case(_v1, _x, *_corners, {"data_layout": "NHWC"}, **_sizes, **_method)
    case(_v1, _x, *_corners, scale=2.0, **_method)
    case(_v1, {"X": _x, "Scale": f32(2)}, **_method)
    case(_v1, {"X": _x, "OutSize": i32(*_sizes.values())}, **_method)
    case(_v1, {"X": _x, "SizeTensor": ones(*_sizes.values())}, **_method)
_nearest = {"align_corners": False, "interp_method": "nearest"}
_stretched = IMAGE[:, :, np.arange(10) * 7 // 10][..., np.arange(9) * 6 // 9]
case("nearest_interp", IMAGE, scale=1.5, **_nearest, gives=_stretched)
case("nearest_interp", {"X": IMAGE, "Scale": f32(1.5)}, **_nearest, gives=_stretched)
case("linear_interp", f32([[0, 2]]), out_w=3, interp_method="linear", gives=f32([[0, 1, 2]]))
case("bicubic_interp", IMAGE, out_h=7, out_w=6, interp_method="bicubic", gives=IMAGE)
case(
    "trilinear_interp",
    f32([[[[0, 2]]]]),
    out_d=1,
    out_h=1,
    out_w=3,
    interp_method="trilinear",
    gives=f32([[[[0, 1, 2]]]]),
)
