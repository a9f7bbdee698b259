"""What detectors do with boxes."""

import numpy as np
import paddle
from paddle.vision import ops

from tests.formats.paddle.saving import LEGACY, case, drawn, floats, given, old, random


def boxes(*shape, reach=12.0):
    """They overlap often."""

    def draw(sizes):
        corner, sides = (random.uniform(low, high, [*sizes, 2]) * reach for low, high in ((0, 0.4), (0.1, 0.6)))
        return np.concatenate([corner, corner + sides], -1).astype("float32")

    return drawn(shape, draw)


def multiclass_nms3(corners, scores, counts=None, **changes):
    settings = {"score_threshold": 0.2, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.3}
    settings |= {"normalized": True, "nms_eta": 1.0, "background_label": -1} | changes
    if not LEGACY:
        return paddle._C_ops.multiclass_nms3(corners, scores, counts, *settings.values())
    inputs = {"BBoxes": corners, "Scores": scores} | ({} if counts is None else {"RoisNum": counts})
    outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    operation = old("multiclass_nms3", inputs, outputs, **settings).op
    return [operation.block.var(operation.output(slot)[0]) for slot in outputs]


@case(corners=boxes((2, 1), (12, 20)), scores=floats((2, 1), 3, (12, 20), low=0, high=1))
def suppression(corners, scores):
    return [
        *multiclass_nms3(corners, scores),
        *multiclass_nms3(corners, scores, nms_top_k=6, keep_top_k=5, normalized=False, background_label=1),
        *multiclass_nms3(corners, scores, nms_threshold=0.9, nms_eta=0.7),
        *multiclass_nms3(corners, scores, score_threshold=2.0),
        ops.nms(corners[0], 0.3),
    ]


@case(corners=boxes(14, 3), scores=floats(14, 3, low=0, high=1), counts=given([9, 5], [6, 0, 8], "int32"))
def suppression_of_regions(corners, scores, counts):
    return multiclass_nms3(corners, scores, counts, keep_top_k=6, background_label=2, normalized=False)


@case(fixed=LEGACY, corners=boxes((2, 1), (12, 20)), scores=floats((2, 1), 3, (12, 20), low=0, high=1))
def matrix_suppression(corners, scores):
    return [
        *ops.matrix_nms(corners, scores, 0.2, 0.3, -1, -1, return_index=True),
        *ops.matrix_nms(corners, scores, 0.1, 0.1, 7, 9, True, 1.5, -1, False, return_index=True),
    ]


@case(fixed=LEGACY, x=floats((2, 1), 16, (2, 3), 3), sizes=given([[60, 90], [70, 50]], [[96, 96]], "int32"))
def yolo_boxes(x, sizes):
    anchors = [10, 13, 33, 23]
    return [
        *ops.yolo_box(x, sizes, anchors, 3, 0.3, 16),
        *ops.yolo_box(x, sizes, anchors, 2, 0.4, 8, False, scale_x_y=1.2, iou_aware=True, iou_aware_factor=0.3),
    ]


@case(x=floats(1, 1, (2, 1), 3), image=floats(1, 1, 9, (12, 10)))
def prior_boxes(x, image):
    return [
        *ops.prior_box(x, image, [2.0, 4.0], [5.0, 7.0], [2.0, 1.0], flip=True, clip=True),
        ops.prior_box(x, image, [2.0], [5.0], [3.0], steps=[3.0, 4.0], offset=0.2, min_max_aspect_ratios_order=True)[0],
    ]


@case(priors=boxes(3), variances=floats(3, 4, low=0.1, high=0.5), targets=boxes(2), deltas=floats(3, 3, 4))
def box_coding(priors, variances, targets, deltas):
    return [
        ops.box_coder(priors, variances, targets),
        ops.box_coder(priors, [0.1, 0.1, 0.2, 0.2], targets, box_normalized=False),
        ops.box_coder(priors, variances, deltas, "decode_center_size"),
        ops.box_coder(priors, [0.1, 0.1, 0.2, 0.2], deltas, "decode_center_size", False, axis=1),
    ]


@case(fixed=LEGACY, x=floats(2, 2, 6, 7), regions=boxes((3, 4), reach=15), counts=given([1, 2], [4, 0], "int32"))
def regions_of_interest(x, regions, counts):
    return [
        ops.roi_align(x, regions, counts, (2, 3), 0.5),
        ops.roi_align(x, regions, counts, 2, 0.4, sampling_ratio=2, aligned=False),
        ops.roi_pool(x, regions, counts, 2, 0.5),
    ]


@case(
    fixed=LEGACY,
    scores=floats((2, 1), 2, 3, 3, low=0, high=1),
    deltas=floats((2, 1), 8, 3, 3, low=-0.5, high=0.5),
    sizes=given([[30, 40], [25, 20]], [[32, 32]]),
    anchors=boxes(3, 3, 2, reach=40),
    variances=floats(3, 3, 2, 4, low=0.5, high=1),
)
def proposals(scores, deltas, sizes, anchors, variances):
    def propose(*settings):
        return ops.generate_proposals(scores, deltas, sizes, anchors, variances, *settings, return_rois_num=True)

    regions, _, counts = usual = propose(14, 7, 0.5, 4.0)
    levels, places, level_counts = ops.distribute_fpn_proposals(regions, 2, 4, 3, 12, rois_num=counts)
    return [*usual, *propose(-1, 100, 0.3, 1.0, 1.0, True), *propose(9, 9, 0.5, 99.0), *levels, places, *level_counts]
