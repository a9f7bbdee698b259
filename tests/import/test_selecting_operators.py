"""Operators that pick elements, slices and boxes by their values."""

import numpy as np
import pytest

import kiln
from tests.support.onnx_cases import Case, assert_matches, every_case, every_target, f32, floats, i64, make_model, node

TIED = np.round(floats(3, 40, 5))
FEW = np.random.default_rng(0).integers(0, 2, (9, 2, 8)).astype(np.int64)
IMAGES = floats(2, 19, 9, 11)
ROIS = f32([0, 0, 10, 8], [1.3, 2.2, 4.9, 3.1], [-4, -3, 30, 25], [5, 5, 5.2, 5.1], [40, 40, 50, 50])
WHICH = i64(1, 0, 1, 1, 0)


def boxes(*shape):
    corner = floats(*shape, 2, low=0, high=4)
    return np.concatenate([corner, corner + floats(*shape, 2, low=-1, high=3)], -1)


BOXES, SCORES = boxes(2, 60), np.round(floats(2, 3, 60), 1)


@every_case(
    Case("TopK", TIED, i64(3), axis=1, outputs=2),
    Case("TopK", TIED, i64(40), axis=-2, largest=0, outputs=2),
    Case("TopK", TIED, i64(1), axis=0, outputs=2),
    Case("TopK", floats(1000), i64(17), outputs=2),
    Case("TopK", TIED.astype(np.int32), i64(4), largest=0, outputs=2),
    Case("TopK", TIED.astype(np.float64), i64(0), outputs=2),
    Case("TopK", TIED, k=2, opset=9, outputs=2),
    Case("Unique", TIED, outputs=4),
    Case("Unique", TIED, sorted=0, outputs=4),
    Case("Unique", FEW[:, :, :1], axis=0, outputs=4),
    Case("Unique", FEW[:2, :1], axis=-1, sorted=0, outputs=4),
    Case("NonMaxSuppression", BOXES, SCORES, i64(100), f32(0.3), f32(-0.5)),
    Case("NonMaxSuppression", BOXES, SCORES, i64(4), f32(0.1)),
    Case("NonMaxSuppression", np.abs(BOXES), SCORES, i64(9), f32(0.5), center_point_box=1),
    Case("NonMaxSuppression", BOXES, SCORES, i64(9), f32(0.5), f32(7)),
    Case("NonMaxSuppression", BOXES, SCORES),
    Case("RoiAlign", IMAGES, ROIS, WHICH, output_height=3, output_width=2, sampling_ratio=2),
    Case("RoiAlign", IMAGES, ROIS, WHICH, output_height=2, output_width=3, spatial_scale=0.7),
    Case("RoiAlign", IMAGES, ROIS, WHICH, output_height=2, output_width=3, opset=10),
    Case("RoiAlign", IMAGES, ROIS, WHICH, output_height=2, mode="max"),
    Case("RoiAlign", IMAGES, ROIS, WHICH, sampling_ratio=1, mode="max", opset=10),
    Case("RoiAlign", IMAGES, ROIS[:0], WHICH[:0], output_height=2),
    Case("MaxRoiPool", IMAGES, np.c_[WHICH, ROIS].astype(np.float32), pooled_shape=[2, 3]),
    Case("MaxRoiPool", IMAGES, np.c_[WHICH, ROIS].astype(np.float32), pooled_shape=[4, 1], spatial_scale=0.5),
)
def test_selections_match_onnxruntime(case, target, form):
    case.check(target, form)


@every_target
def test_top_k_puts_nan_above_every_number(target):
    x = f32(1, np.nan, np.inf, -0.0, 0.0, -np.inf)
    model = make_model([node("TopK", "x k", "values y")], {"x": x}, weights={"k": i64(6)})
    assert list(kiln.compile(model.SerializeToString(), target=target)(x)) == [1, 2, 0, 3, 4, 5]


@every_target
def test_one_artifact_serves_every_k_that_the_axis_has(target):
    model = make_model([node("TopK", "x k", "y at", axis=1)], {"x": TIED, "k": i64(1)}, ["y", "at"])
    assert_matches(model, target, *({"x": TIED, "k": i64(k)} for k in (1, 7, 0, 40)))
    with pytest.raises(kiln.Error, match="cannot take the top 41 along axis 1"):
        kiln.compile(model.SerializeToString(), target=target)(TIED, i64(41))


@every_target
@pytest.mark.parametrize("shift", [1, -1])
def test_a_region_in_an_image_that_is_not_there_is_an_error(target, shift):
    inputs = {"x": IMAGES, "rois": ROIS, "which": WHICH + shift}
    model = make_model([node("RoiAlign", "x rois which", "y")], inputs)
    with pytest.raises(kiln.Error, match="each batch index must be from 0 to"):
        kiln.compile(model.SerializeToString(), target=target).run(inputs)
