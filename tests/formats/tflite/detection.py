"""Suppression of boxes."""

import numpy as np
from flatbuffers import flexbuffers

from tests.formats.tflite.builder import Codes
from tests.formats.tflite.oracle import table

BOXES = 24


def suppression_inputs(g, most):
    middles, halves = g.random.uniform(0, 1, (BOXES, 2)), g.random.uniform(0.15, 0.3, (BOXES, 2))
    boxes = np.concatenate([middles - halves, middles + halves], 1)
    boxes[::3] = boxes[::3, [2, 3, 0, 1]]
    scores = g.random.permutation(BOXES) / BOXES
    return g.given(boxes, type="float32"), g.given(scores, type="float32"), most, 0.3, 0.25


def post_process(type="float32", **options):
    """LiteRT leaves the unused rows of its fast form as they were, so those cases fill every row."""

    def build(g):
        def stored(values, scale, zero):
            return (np.round(values / scale) + zero, Codes(type, scale, zero)) if type == "uint8" else (values, type)

        encodings, encoding_type = stored(g.random.uniform(-2, 2, (1, BOXES, 6)), 0.02, 120)
        scores, score_type = stored(g.random.permutation(BOXES * 4).reshape(1, BOXES, 4) / 128, 1 / 256, 0)
        anchors = g.constant(*stored(g.random.uniform([0, 0, 0.3, 0.3], [1, 1, 0.6, 0.6], (BOXES, 4)), 0.005, 0))
        scales = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
        defaults = {
            "num_classes": 3,
            "max_classes_per_detection": 1,
            "nms_score_threshold": 0.0,
            "nms_iou_threshold": 0.3,
        }
        inputs = g.given(encodings, type=encoding_type), g.given(scores, type=score_type), anchors
        content = flexbuffers.Dumps(scales | defaults | options)
        return g.custom("TFLite_Detection_PostProcess", content, *inputs, out=["float32"] * 4)

    return build


def cases():
    return table(
        {
            "detection_fast": post_process(max_detections=6),
            "detection_fast_classes": post_process(max_detections=4, max_classes_per_detection=2, num_classes=4),
            "detection_fast_uint8": post_process("uint8", max_detections=5, use_regular_nms=False),
            "detection_regular": post_process(max_detections=8, use_regular_nms=True, detections_per_class=3),
            "detection_regular_few": post_process(max_detections=30, use_regular_nms=True, nms_score_threshold=0.625),
            "detection_regular_none": post_process(max_detections=3, use_regular_nms=True, nms_score_threshold=0.9),
            "non_max_suppression_v4": lambda g: g.NON_MAX_SUPPRESSION_V4(*suppression_inputs(g, 20), out=["int32"] * 2),
            "non_max_suppression_v5": lambda g: [
                output
                for most, sigma in ((4, 0.0), (20, 0.05), (12, 0.5))
                for output in g.NON_MAX_SUPPRESSION_V5(
                    *suppression_inputs(g, most), sigma, out=["int32", "float32", "int32"]
                )
            ],
        }
    )
