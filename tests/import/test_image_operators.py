"""Convolutions, pools and resizing."""

import numpy as np

from tests.support.onnx_cases import Case, every_case, f32, floats, i64

X = floats(2, 4, 7, 6)
SMALL = floats(1, 2, 4, 5)
MAPPINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@every_case(
    Case("Conv", X, floats(5, 4, 3, 3), floats(5), pads=[1, 1, 1, 1], kernel_shape=[3, 3]),
    Case("Conv", X, floats(6, 2, 3, 2), group=2, strides=[2, 1], dilations=[1, 2], pads=[0, 1, 2, 0]),
    Case("Conv", X, floats(4, 1, 3, 3), group=4, auto_pad="VALID"),
    *(Case("Conv", X, floats(3, 4, 2, 3), strides=[2, 2], auto_pad=mode) for mode in ["SAME_UPPER", "SAME_LOWER"]),
    Case("Conv", floats(2, 3, 9), floats(4, 3, 3), floats(4)),
    Case("Conv", floats(1, 2, 4, 4, 4), floats(3, 2, 2, 3, 2)),
    Case("ConvTranspose", X, floats(4, 3, 2, 2), floats(3), strides=[2, 2]),
    Case("ConvTranspose", X, floats(4, 3, 3, 3), strides=[2, 3], pads=[1, 0, 1, 2], output_padding=[1, 2]),
    Case("ConvTranspose", X, floats(4, 3, 3, 2), group=2, strides=[2, 3], dilations=[3, 2]),
    *(Case("ConvTranspose", X, floats(4, 1, 3, 3), strides=[2, 2], auto_pad=m) for m in ["SAME_UPPER", "SAME_LOWER"]),
    Case("ConvTranspose", X, floats(4, 2, 3, 3), strides=[2, 2], output_shape=[14, 11]),
    Case("ConvTranspose", floats(1, 2, 5), floats(2, 3, 4), pads=[1, 2]),
)
def test_convolutions(case, target, form):
    case.check(target, form)


@every_case(
    Case("MaxPool", X - 3, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
    Case("MaxPool", X, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
    Case("MaxPool", X, kernel_shape=[2, 2], dilations=[2, 1]),
    Case("MaxPool", X, kernel_shape=[2, 2], auto_pad="SAME_UPPER"),
    *(Case("AveragePool", X, kernel_shape=[3, 3], pads=[1, 0, 1, 2], count_include_pad=count) for count in [0, 1]),
    Case("AveragePool", X, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1, count_include_pad=1),
    # A window that starts in the padding is dropped, which leaves 9 and not 10.
    Case(
        "AveragePool",
        np.ones((1, 1, 17, 17), np.float32),
        kernel_shape=[2, 2],
        strides=[2, 2],
        pads=[1, 1, 1, 1],
        ceil_mode=1,
        expected=np.ones((1, 1, 9, 9), np.float32),
    ),
    Case("GlobalAveragePool", X),
    Case("GlobalMaxPool", X),
    Case("GlobalLpPool", X, p=3),
)
def test_pools(case, target, form):
    case.check(target, form)


@every_case(
    # The scale maps the positions, and not the ratio 7 / 3 of the extents.
    Case("Resize", f32(1, 2, 3), None, f32(2.5), expected=f32(1, 1, 1, 2, 2, 3, 3)),
    Case("Resize", SMALL, None, f32(1, 1, 2, 3)),
    Case("Resize", SMALL, None, f32(1, 1, 2, 2), coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
    *(
        Case(
            "Resize", SMALL, None, f32(2, 0.7), axes=[2, 3], coordinate_transformation_mode="asymmetric", nearest_mode=m
        )
        for m in ROUNDINGS
    ),
    *(
        Case("Resize", SMALL, None, f32(1, 1, 0.3, 1.7), mode="linear", coordinate_transformation_mode=mapping)
        for mapping in MAPPINGS
    ),
    Case("Resize", SMALL, f32(), f32(), i64(1, 2, 7, 3), mode="linear", opset=11),
    Case("Resize", SMALL, None, None, i64(1, 2, 8, 7)),
    *(Case("Resize", SMALL, None, None, i64(1, 2, 7, 9), mode="cubic", exclude_outside=flag) for flag in [0, 1]),
    Case("Resize", SMALL, f32(1, 1, 1.5, 2), mode="linear", opset=10),
    Case("Resize", SMALL, f32(1, 1, 0.6, 1.5), opset=10),
    Case("Upsample", SMALL, f32(1, 1, 2, 2), opset=9),
    Case("Upsample", SMALL, scales=[1.0, 1.0, 2.0, 1.5], mode="linear", opset=7),
)
def test_resizing(case, target, form):
    case.check(target, form)
