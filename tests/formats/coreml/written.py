"""Operations of MIL that coremltools neither evaluates nor converts from PyTorch, which is the oracle."""

import functools

import coremltools as ct
import numpy as np
import torch
from coremltools.converters.mil import Builder as mb  # noqa: N813
from torch.nn import functional as f

from tests.formats.case import normal
from tests.formats.coreml.saving import FILES, convert, save

X = torch.from_numpy(normal(0, 2, 4, 6, 8))
GRID = normal(1, 2, 3, 5, 2)


def lstm(x, given, direction):
    """MIL's gates are input, forget, output and candidate, and PyTorch has the last two the other way round."""
    torch.manual_seed(0)
    layer = torch.nn.LSTM(48, 3, bidirectional=direction == "bidirectional").requires_grad_(False)
    own = {name: it.unflatten(0, (4, 3))[[0, 1, 3, 2]].flatten(0, 1).numpy() for name, it in layer.state_dict().items()}
    weights = {}
    for ours, theirs in [("", "l0"), ("_back", "l0_reverse")][: 1 + layer.bidirectional]:
        weights |= {f"weight_{kind}{ours}": own[f"weight_{kind}_{theirs}"] for kind in ("ih", "hh")}
        weights[f"bias{ours}"] = own[f"bias_ih_{theirs}"] + own[f"bias_hh_{theirs}"]
    zeros = np.zeros((4, 3 * (1 + layer.bidirectional)), np.float32)
    steps = mb.reshape(x=x, shape=[2, 4, 48])
    y = mb.lstm(x=steps, initial_h=zeros, initial_c=zeros, direction=direction, output_sequence=True, **weights)[0]
    return y, layer(given.flatten(2))[0]


def in_both_forms(x):
    blocks = X.reshape(2, 2, 2, 1, 6, 8).permute(0, 3, 4, 1, 5, 2).reshape(2, 1, 12, 16)
    sizes = {"target_size_height": 9, "target_size_width": 12}
    return [
        lstm(x, X, "forward"),
        lstm(mb.sin(x=x), X.sin(), "bidirectional"),
        (mb.local_response_norm(x=x, size=3, alpha=0.5, k=2.0), f.local_response_norm(X, 3, 0.5, k=2)),
        (mb.depth_to_space(x=x, block_size=2), blocks),
        (mb.space_to_depth(x=mb.cos(x=mb.depth_to_space(x=x, block_size=2)), block_size=2), X.cos()),
        (
            mb.resize_bilinear(x=x, sampling_mode="STRICT_ALIGN_CORNERS", **sizes),
            f.interpolate(X, (9, 12), mode="bilinear", align_corners=True),
        ),
        (mb.gather_nd(x=x, indices=np.int32([[1, 3], [0, 2]])), X[[1, 0], [3, 2]]),
    ]


def in_programs(x):
    return [
        (mb.resize_nearest_neighbor(x=x, target_size_height=12, target_size_width=24), f.interpolate(X, (12, 24))),
        (mb.argsort(x=x, axis=2), X.argsort(2, descending=True).int()),
        (mb.scatter(data=x, indices=[3, 0, 1, 2], updates=x, axis=1), X + X[:, [1, 2, 3, 0]]),
        (mb.scatter_nd(data=x, indices=[[1], [0]], updates=x, mode="update"), X.flip(0)),
        (
            mb.resample(
                x=x,
                coordinates=GRID,
                sampling_mode="bilinear",
                padding_mode="constant",
                padding_value=0.0,
                coordinates_mode="normalized_minus_one_to_one",
                align_corners=False,
            ),
            f.grid_sample(X, torch.from_numpy(GRID), align_corners=False),
        ),
        (mb.band_part(x=x, lower=1, upper=2), X.triu(-1).tril(2)),
        (mb.concat(values=[x, mb.cos(x=x)], axis=-1, interleave=True), torch.stack([X, X.cos()], -1).flatten(3)),
        (mb.add(x=mb.fill(shape=mb.shape(x=x), value=2.0), y=mb.fill_like(ref_tensor=x, value=1.0)), X * 0 + 3),
        (mb.add(x=x, y=mb.range_1d(start=1.0, end=5.0, step=0.5)), X + torch.arange(1, 5, 0.5)),
        (
            mb.einsum(values=(x, mb.transpose(x=mb.cos(x=x), perm=[0, 3, 2, 1])), equation="nchw,nwhu->nchu"),
            torch.einsum("nchw,nuhw->nchu", X, X.cos()),
        ),
    ]


def make(build, form, folder):
    values = []

    @mb.program([mb.TensorSpec(X.shape)], opset_version=ct.target.iOS18 if form == "mlprogram" else None)
    def main(x):
        outputs, expected = zip(*build(x), strict=True)
        values.extend(y.numpy() for y in expected)
        return outputs

    options = {"pass_pipeline": ct.PassPipeline.EMPTY} if form == "mlprogram" else {}
    return save(convert(main, form, **options), folder, [({"x": X.numpy()}, values)])


def cases():
    for form in FILES:
        yield f"{form}-written", functools.partial(make, in_both_forms, form)
    yield "mlprogram-written_more", functools.partial(make, in_programs, "mlprogram")
