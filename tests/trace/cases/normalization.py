import numpy as np

from kiln import ops
from tests.trace.case import Case, given, normal, uniform
from tests.trace.functional import like_torch

IMAGE = normal("n=2", 6, "h=3", "w=4")
CHANNELS = normal(6)

CASES = [
    like_torch("l2_normalize", [IMAGE], theirs="normalize"),
    like_torch("l2_normalize", [given([[0, 0], [0.1, 0.2], [3, 4]], "float32")], theirs="normalize", eps=0.5),
    Case(
        "layer_norm",
        ops.layer_norm,
        [normal("n=3", 6), CHANNELS, CHANNELS],
        torch=lambda torch, x, w, b: torch.nn.functional.layer_norm(x, [6], w, b),
    ),
    Case(
        "layer_norm",
        lambda x, w: ops.layer_norm(x, w, axis=(0, 2), eps=0.1),
        [normal(2, "n=3", 4), normal(2, 4)],
        numpy=lambda x, w: (
            (x - x.mean((0, 2), keepdims=True)) / (x.var((0, 2), keepdims=True) + 0.1) ** 0.5 * w[:, None]
        ),
    ),
    Case(
        "rms_norm",
        ops.rms_norm,
        [uniform(-1e-3, 1e-3, "n=3", 6), CHANNELS],
        torch=lambda torch, x, w: torch.nn.functional.rms_norm(x, [6], w),
    ),
    Case(
        "rms_norm",
        lambda x: ops.rms_norm(x, axis=(-2, -1), eps=0.5),
        [IMAGE],
        torch=lambda torch, x: torch.nn.functional.rms_norm(x, [3, 4], eps=0.5),
    ),
    like_torch("batch_norm", [IMAGE, CHANNELS, uniform(0.1, 2, 6), CHANNELS, CHANNELS], eps=0.1),
    like_torch("batch_norm", [normal("n=3", 6), CHANNELS, uniform(0.1, 2, 6)]),
    Case(
        "group_norm",
        lambda x, w, b: ops.group_norm(x, 2, w, b, eps=0.1),
        [IMAGE, CHANNELS, CHANNELS],
        torch=lambda torch, x, w, b: torch.nn.functional.group_norm(x, 2, w, b, eps=0.1),
    ),
    like_torch("group_norm", [normal("n=2", 12)], 3),
    Case(
        "instance_norm",
        ops.instance_norm,
        [IMAGE, CHANNELS, CHANNELS],
        torch=lambda torch, x, w, b: torch.nn.functional.instance_norm(x, weight=w, bias=b),
    ),
    like_torch("local_response_norm", [uniform(-99, 99, 2, 5, 3)], 3),
    like_torch("local_response_norm", [IMAGE], 4, alpha=0.7, beta=0.6, k=2.0),
    Case(
        "batch_norm",
        lambda x, w, b: ops.batch_norm(x, np.zeros(3, "f4"), np.ones(3, "f4"), w, b, training=True),
        [normal("n=4", 3, 5), normal(3), normal(3)],
        numpy=lambda x, w, b: (x - x.mean((0, 2))[:, None]) * (w / np.sqrt(x.var((0, 2)) + 1e-5))[:, None] + b[:, None],
    ),
]
