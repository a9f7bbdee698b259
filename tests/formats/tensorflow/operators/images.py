"""Resizing, colours and detection."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import Drawn, floats, graph_case, integers

ops = tf.raw_ops

IMAGE = floats(1, 5, 4, 2)
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
RESIZERS = {"nearest": ops.ResizeNearestNeighbor, "linear": ops.ResizeBilinear, "cubic": ops.ResizeBicubic}


def resizing():
    for name, op in RESIZERS.items():

        def resize(x, op=op):
            return [op(images=x, size=size, **grid) for grid in GRIDS for size in ([3, 12], [10, 1], [9, 7])]

        yield f"resize_{name}", graph_case(resize, IMAGE)
    yield (
        "resize_bytes",
        graph_case(
            lambda x: [op(images=x, size=[7, 3]) for op in RESIZERS.values()],
            integers(1, 3, 4, 1, low=0, high=256, dtype=np.uint8),
        ),
    )
    yield (
        "resize_open",
        graph_case(
            lambda x: (
                [tf.image.resize(x, tf.shape(x)[1:3] * 2, it) for it in ("nearest", "bilinear")]
                + [tf.image.resize(x, [3, 3], it, antialias=True) for it in ("area", "bilinear")]
            ),
            floats(1, "h", 3, 2),
            sizes=[{"h": 2}, {"h": 7}],
        ),
    )
    yield "resize_by_data", graph_case(tf.image.resize, IMAGE, np.int32([3, 6]), again=[[IMAGE, np.int32([8, 2])]])
    yield (
        "resize_area",
        graph_case(
            lambda x: [ops.ResizeArea(images=x, size=size, **grid) for grid in GRIDS[:2] for size in ([2, 7], [3, 1])],
            IMAGE,
        ),
    )
    yield (
        "resize_ties",
        graph_case(
            lambda x: [
                ops.ResizeNearestNeighbor(images=x, size=[1, size], **grid)
                for grid in GRIDS
                for size in (7, 21, 46, 574)
            ],
            np.arange(14, dtype=np.int32).reshape(1, 1, 14, 1),
        ),
    )
    for kernel in ["lanczos1", "lanczos3", "lanczos5", "box", "triangle", "keyscubic", "mitchellcubic", "gaussian"]:

        def scale(x, kernel=kernel):
            return [
                ops.ScaleAndTranslate(
                    images=x, size=[3, 8], scale=[0.45, 1.7], translation=[0.2, -0.7], kernel_type=kernel, antialias=it
                )
                for it in (True, False)
            ]

        yield f"scale_{kernel}", graph_case(scale, IMAGE)

    transforms = np.float32(
        [[0.9, 0.41, -5.13, -0.37, 2.1, -1.71, 0.01, 0.02], [3.1, 0.2, -9.21, 0.13, 1.9, 2.07, 0, 0]]
    )
    for mode in ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]:
        settings = {"output_shape": [5, 6], "fill_mode": mode}

        def transform(x, t, settings=settings):
            return [
                ops.ImageProjectiveTransformV3(
                    images=x, transforms=t, fill_value=3.0, interpolation="BILINEAR", **settings
                ),
                ops.ImageProjectiveTransformV2(images=x, transforms=t[:1], interpolation="NEAREST", **settings),
            ]

        yield f"transform_{mode.lower()}", graph_case(transform, floats(2, 5, 4, 1), transforms)

    yield (
        "colours",
        graph_case(
            lambda x: [
                ops.RGBToHSV(images=x),
                ops.HSVToRGB(images=x),
                ops.AdjustHue(images=x, delta=-0.3),
                ops.AdjustSaturation(images=x, scale=1.4),
                ops.AdjustContrastv2(images=x, contrast_factor=0.6),
            ],
            floats(2, 3, 3, 3, low=0, high=1),
            again=[[integers(2, 3, 3, 3, low=0, high=2, dtype=np.float32)]],
        ),
    )


def detection():
    boxes, sizes = floats("n", 4, low=0, high=1), [{"n": 20}, {"n": 3}, {"n": 0}]

    # No two scores are equal.
    def scores(*shape):
        return Drawn(
            shape, lambda sizes: np.float32(np.random.permutation(np.prod(sizes)).reshape(sizes) / np.prod(sizes))
        )

    def suppress(boxes, scores):
        given = {"boxes": boxes, "scores": scores, "max_output_size": 9, "iou_threshold": 0.2}
        bounded = given | {"score_threshold": 0.3}
        return [
            ops.NonMaxSuppression(**given),
            ops.NonMaxSuppressionV2(**given),
            ops.NonMaxSuppressionV3(**bounded),
            ops.NonMaxSuppressionV4(**bounded, pad_to_max_output_size=True),
            ops.NonMaxSuppressionV5(**bounded, soft_nms_sigma=0.0),
        ]

    yield "suppress", graph_case(suppress, boxes, scores("n"), sizes=sizes)
    yield (
        "suppress_softly",
        graph_case(
            lambda boxes, scores, sigma: ops.NonMaxSuppressionV5(
                boxes=boxes,
                scores=scores,
                max_output_size=12,
                iou_threshold=0.2,
                score_threshold=0.3,
                soft_nms_sigma=sigma,
                pad_to_max_output_size=True,
            ),
            boxes,
            scores("n"),
            np.float32(0.1),
            sizes=sizes,
            again=[[boxes, scores("n"), np.float32(0)]],
        ),
    )
    for name, kinds in [("shared", 1), ("own", 3)]:

        def combined(boxes, scores):
            return [
                tf.image.combined_non_max_suppression(boxes, scores, 3, 7, 0.2, 0.4),
                tf.image.combined_non_max_suppression(
                    boxes, scores, 2, 30, 0.5, 0.8, pad_per_class=True, clip_boxes=False
                ),
                tf.image.combined_non_max_suppression(boxes, scores, 9, 30),
            ]

        yield (
            f"suppress_{name}_boxes",
            graph_case(combined, floats("n", 8, kinds, 4, low=-0.25, high=1.25), scores("n", 8, 3), sizes=[{"n": 2}]),
        )
    yield (
        "crop",
        graph_case(
            lambda x, boxes, which: [
                tf.image.crop_and_resize(x, boxes, which, [3, 4], extrapolation_value=9),
                tf.image.crop_and_resize(x, boxes, which, [1, 3], "nearest"),
            ],
            floats(2, 6, 5, 2),
            floats("n", 4, low=-0.25, high=1.25),
            integers("n", low=0, high=2),
            sizes=[{"n": 6}, {"n": 0}],
        ),
    )


def cases():
    yield from resizing()
    yield from detection()
