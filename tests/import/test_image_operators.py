"""Convolutions, pools, resizing and sampling."""

import itertools

import numpy as np

from tests.support.onnx_cases import Case, Refusal, every_case, f32, floats, i64

X = floats(2, 4, 7, 6)
SMALL = floats(1, 2, 4, 5)
SCATTERED = np.random.default_rng(0).permutation(144)[:40].reshape(SMALL.shape)
MAPPINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
TF_HALF_PIXEL = {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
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
    *(
        Case("MaxPool", x, outputs=2, storage_order=order, **window)
        for order in [0, 1]
        for x, window in [
            (X - 3, {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 0], "ceil_mode": 1}),
            (X.round().astype(np.int8), {"kernel_shape": [2, 3], "dilations": [2, 1]}),  # with ties
            (floats(2, 2, 3, 4, 5), {"kernel_shape": [2, 2, 3]}),
        ]
    ),
    Case("MaxUnpool", SMALL, SCATTERED, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 0, 1]),
    Case("MaxUnpool", SMALL, SCATTERED, i64(1, 2, 9, 11), kernel_shape=[2, 2], strides=[2, 2]),
    *(Case("LpPool", X, kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1], p=p) for p in [1, 2, 3]),
    Case("LpPool", X, kernel_shape=[2, 2], strides=[2, 2], dilations=[1, 2], ceil_mode=1),
    Case("LpPool", floats(2, 3, 9), kernel_shape=[4], strides=[2], auto_pad="SAME_LOWER", opset=11),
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
    *(
        Case("Resize", X, None, f32(1, 1, 3, 2), coordinate_transformation_mode=mapping, nearest_mode=rounding)
        for mapping, rounding in itertools.product(MAPPINGS, ROUNDINGS[1:3])
    ),
    *(
        Case("Resize", X, f32(), f32(1, 1, 2, 1.5), opset=11, nearest_mode=rounding, **TF_HALF_PIXEL)
        for rounding in ROUNDINGS[1:]
    ),
    *(
        Case("Resize", floats(1, 3, 23, 31), None, f32(1, 1, *scales), mode=mode, antialias=1, exclude_outside=flag)
        for mode, flag in itertools.product(["linear", "cubic"], [0, 1])
        for scales in [(0.22, 0.6), (0.5, 1.5)]
    ),
    Case("Resize", X, None, None, i64(2, 4, 3, 4), mode="cubic", cubic_coeff_a=-0.5, antialias=1),
    *(
        Case("Resize", X, f32(0, 0, *start, 1, 1, *end), None, i64(2, 4, *sizes), mode=mode, **CROP)
        for mode in ["nearest", "linear", "cubic"]
        for start, end, sizes in [((0.1, -0.3), (0.8, 1.2), (5, 9)), ((0.2, 0.9), (0.7, 0.05), (1, 4))]
    ),
    Case("Resize", f32(0, 10, 20), f32(0.25, 1.25), f32(1), mode="linear", expected=f32(5, 15, 7), **CROP),
    *(
        Case("Resize", X, None, None, i64(9, 4), axes=[2, 3], mode=mode, keep_aspect_ratio_policy=policy)
        for mode, policy in itertools.product(["nearest", "linear"], ["not_larger", "not_smaller"])
    ),
    # Many channels are moved last.
    *(Case("Resize", floats(2, 9, 4, 5), None, f32(1, 1, 0.6, 2.3), mode=m) for m in ["nearest", "linear", "cubic"]),
    Case("Resize", floats(2, 9, 8, 5), None, None, i64(2, 9, 3, 2), mode="linear", antialias=1),
    Case("Resize", floats(2, 9, 4, 5), f32(0, 0, -0.2, 0, 1, 1, 1, 1.4), None, i64(2, 9, 3, 6), mode="linear", **CROP),
    Case("Resize", X.astype(np.int32), None, f32(1, 1, 0.6, 1.5)),
    # Integers are rounded and saturated, as onnx.reference has it. ONNX Runtime truncates them.
    Case("Resize", np.uint8([0, 3]), None, f32(2), mode="linear", expected=np.uint8([0, 1, 2, 3])),
    Case("Resize", np.uint8([0, 255]), None, f32(2), mode="cubic", expected=np.uint8([0, 58, 197, 255])),
    Case("Upsample", SMALL, f32(1, 1, 2, 2), opset=9),
    Case("Upsample", SMALL, scales=[1.0, 1.0, 2.0, 1.5], mode="linear", opset=7),
)
def test_resizing(case, target, form):
    case.check(target, form)


@every_case(
    *(
        Case("GridSample", X, floats(2, 5, 9, 2, low=-4, high=4), mode=mode, padding_mode=padding, align_corners=align)
        for mode in ["nearest", "linear", "cubic"]
        for padding, align in itertools.product(["zeros", "border", "reflection"], [0, 1])
    ),
    *(
        Case("GridSample", floats(2, 3, 4, 1, 5), floats(2, 3, 2, 4, 3), padding_mode="reflection", mode=mode)
        for mode in ["nearest", "linear"]
    ),
    Case("GridSample", X, floats(2, 3, 3, 2), mode="bicubic", opset=16),
    Case("GridSample", f32([[1, 3, 7]]), f32([[-1], [0.5], [1.5]]), align_corners=1, expected=f32([[1, 5, 3.5]])),
    *(Case("AffineGrid", floats(2, 2, 3), i64(2, 1, 5, 19), align_corners=align) for align in [0, 1]),
    *(Case("AffineGrid", floats(3, 3, 4), i64(3, 2, 2, 3, 4), align_corners=align) for align in [0, 1]),
)
def test_sampling(case, target, form):
    case.check(target, form)


@every_case(
    Case("DeformConv", X, floats(5, 4, 3, 3), floats(2, 18, 7, 6), floats(5), floats(2, 9, 7, 6), pads=[1] * 4),
    Case(
        "DeformConv",
        *(floats(2, 12, 7, 6), floats(6, 6, 2, 3), floats(2, 36, 4, 3), None, floats(2, 18, 4, 3)),
        **{"group": 2, "offset_group": 3, "strides": [2, 1], "dilations": [1, 2], "pads": [0, 1, 2, 0]},
    ),
    Case("DeformConv", f32([[1, 3, 7]]), f32([[1, 10]]), f32([[0.5, -2], [0, 0.5]]), expected=f32([[32, 35]])),
    Case("Col2Im", floats(2, 18, 20), i64(7, 6), i64(2, 3), strides=[2, 1], pads=[1, 0, 2, 0]),
    # ONNX Runtime misplaces the channels after the first in this one.
    Case("Col2Im", floats(1, 16, 8), i64(4, 3, 5), i64(2, 2, 2), dilations=[2, 1, 1], strides=[1, 1, 2]).by_reference(),
    Case("Col2Im", floats(2, 8, 5), i64(12), i64(4), strides=[2]),
    Case("CenterCropPad", X, i64(3, 1, 10, 3)),
    Case("CenterCropPad", X.astype(np.int32), i64(9, 2), axes=[-1, 2]),
)
def test_moving_windows(case, target, form):
    case.check(target, form)


@every_case(
    Refusal("a scale must be positive", "Resize", X, None, f32(1, 1, 0, 2)),
    Refusal("tf_crop_and_resize needs a roi", "Resize", X, None, f32(1, 1, 2, 2), **CROP),
    Refusal("expected a roi of 8 elements, not [2]", "Resize", X, f32(0, 1), f32(1, 1, 2, 2), **CROP),
    Refusal("cannot interpolate bool", "Resize", X > 0, None, f32(1, 1, 2, 2), mode="linear"),
    Refusal("each index must be from 0 to 59", "MaxUnpool", SMALL, SCATTERED % 9 - 1, kernel_shape=[2, 2]),
    Refusal("p must be positive, not 0", "LpPool", X, kernel_shape=[2, 2], p=0),
    Refusal("with a grid of [2, 3, 3, 3]", "GridSample", X, floats(2, 3, 3, 3)),
    Refusal('mode = "bilinear" is not supported', "GridSample", X, floats(2, 3, 3, 2), mode="bilinear"),
    Refusal("by matrices of [2, 3, 3]", "AffineGrid", floats(2, 3, 3), i64(2, 1, 5, 4)),
    Refusal("the offsets must have the shape [2, 18, 5, 4]", "DeformConv", X, floats(5, 4, 3, 3), floats(2, 18, 7, 6)),
    Refusal("an image of [4, 4] has [3, 3] windows of [2, 2]", "Col2Im", floats(1, 4, 8), i64(4, 4), i64(2, 2)),
    Refusal("expected an extent for each of the axes", "CenterCropPad", X, i64(3, 3)),
)
def test_bad_input_is_refused(case, target, form):
    case.check(target, form)
