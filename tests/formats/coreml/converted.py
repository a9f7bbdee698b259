"""Layers of PyTorch, which is the oracle, as coremltools converts them."""

import functools

import coremltools as ct
import numpy as np
import torch
from coremltools.optimize import coreml as compression
from torch import nn
from torch.nn import functional as f

from tests.formats.case import normal
from tests.formats.coreml.saving import FILES, convert, save

X = normal(0, 2, 4, 6, 8)


class Group(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers, self.own = layers, nn.ModuleList(it for it in layers if isinstance(it, nn.Module))

    def forward(self, x):
        return tuple(layer(x) for layer in self.layers)


def seeded(layers):
    model = Group(layers).eval().requires_grad_(False)
    for i, (name, tensor) in enumerate(model.state_dict().items()):
        if tensor.is_floating_point():
            values = torch.from_numpy(normal(i, *tensor.shape)) / 3
            tensor.copy_(values.abs() + 0.5 if name.endswith("_var") else values)
    return model


def converted(model, form, x=X, port=None, sizes=None, **options):
    program = torch.export.export(model, (torch.from_numpy(x),), dynamic_shapes=sizes).run_decompositions({})
    return convert(program, form, inputs=port and [port], **options)


def run(model, x):
    return [y.numpy() for y in model(torch.from_numpy(x))]


def network():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)
    return seeded([nn.Sequential(*layers, nn.Softmax(1))])


GROUPS = {
    "convolutions": lambda: [
        nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0), (1, 2), groups=2, bias=False),
        nn.Conv2d(4, 3, 2, padding="same"),
        nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 3, 3)),
        nn.ConvTranspose2d(4, 6, 3, 2, 1, groups=2),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
        nn.Linear(8, 3),
    ],
    "images": lambda: [
        nn.MaxPool2d(3, 2, 1),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.AvgPool2d(3, 2, 1),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.Upsample(scale_factor=2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Upsample((9, 12), mode="bilinear", align_corners=True),
        nn.ConstantPad2d((1, 2, 0, 1), 0.5),
        nn.ReflectionPad2d((1, 2, 0, 1)),
        nn.ReplicationPad2d((1, 2, 0, 1)),
        nn.PixelShuffle(2),
    ],
    "norms": lambda: [
        nn.BatchNorm2d(4),
        nn.InstanceNorm2d(4, affine=True),
        nn.LayerNorm((6, 8)),
        nn.GroupNorm(2, 4),
        nn.PReLU(4),
        nn.SiLU(),
        nn.LogSoftmax(2),
    ],
    "attention": lambda: [lambda x: f.scaled_dot_product_attention(x, x.cos(), x * 2, is_causal=True)],
}


def group(layers, form, folder):
    model = seeded(layers())
    return save(converted(model, form), folder, [({"x": X}, run(model, X))])


def unshuffled(folder):
    return group(lambda: [nn.PixelUnshuffle(2)], "mlprogram", folder)


def flexible(form, folder):
    model, images = network(), [normal(0, 2, 3, 6, 8), normal(1, 3, 3, 9, 8)]
    sizes = [{0: torch.export.Dim("batch", max=4), 2: torch.export.Dim("height", min=5, max=16)}]
    return save(converted(model, form, images[0], sizes=sizes), folder, [({"x": x}, run(model, x)) for x in images])


def classifier(labels, form, folder):
    """It has a scaler for its image. A label that is text is given as its position."""
    model, image, bias = network(), np.float32(np.random.default_rng(0).integers(0, 256, (3, 6, 8))), [-1, 0.5, 2]
    port = ct.ImageType("x", (1, 3, 6, 8), scale=1 / 64, bias=bias, color_layout=ct.colorlayout.BGR)
    saved = converted(model, form, image[None], port, classifier_config=ct.ClassifierConfig(labels))
    chances = run(model, (image / 64 + np.float32(bias)[:, None, None])[None])[0][0]
    label = np.int64(chances.argmax() if isinstance(labels[0], str) else labels[chances.argmax()])
    outputs = [label if it.name == "classLabel" else chances for it in saved.get_spec().description.output]
    return save(saved, folder, [({"x": image}, outputs)])


def compressed(compress, target, folder):
    """The oracle gets the weights that coremltools itself unpacks."""
    model = seeded([nn.Linear(8, 16, bias=False)])
    saved = compress(converted(model, "mlprogram", minimum_deployment_target=target))
    unpacked = compression.get_weights_metadata(compression.decompress_weights(saved), weight_threshold=100)
    model.own[0].weight.copy_(torch.from_numpy(next(iter(unpacked.values())).val.copy()))
    return save(saved, folder, [({"x": X}, run(model, X))])


def quantizing(**options):
    config = compression.OptimizationConfig(compression.OpLinearQuantizerConfig(weight_threshold=100, **options))
    return lambda model: compression.linear_quantize_weights(model, config)


def palettizing(model):
    config = compression.OptimizationConfig(compression.OpPalettizerConfig("uniform", 4, weight_threshold=100))
    return compression.palettize_weights(model, config)


def halves(folder):
    """Its weights are halves already, so that storing them as such loses nothing."""
    model = seeded([nn.Conv2d(4, 8, 3)]).half().float()
    saved = converted(model, "mlprogram", compute_precision=ct.precision.FLOAT16, minimum_deployment_target=None)
    return save(saved, folder, [({"x": X}, run(model, X))])


def image_out(folder):
    model, image = seeded([nn.Conv2d(3, 3, 1)]), normal(0, 1, 3, 4, 5) * 400
    saved = converted(model, "mlprogram", image, outputs=[ct.ImageType()])
    return save(saved, folder, [({"x": image}, [run(model, image)[0][0].clip(0, 255)])])


def cases():
    yield "mlprogram-image_out", image_out
    for form in FILES:
        for name, layers in GROUPS.items():
            yield f"{form}-{name}", functools.partial(group, layers, form)
        yield f"{form}-flexible", functools.partial(flexible, form)
        yield f"{form}-numbered_classes", functools.partial(classifier, [7, 3, 5], form)
        yield f"{form}-named_classes", functools.partial(classifier, ["cat", "dog", "eel"], form)
    for target in (ct.target.iOS16, ct.target.iOS18):
        yield f"mlprogram-int8-{target.name}", functools.partial(compressed, quantizing(mode="linear"), target)
        yield f"mlprogram-palette-{target.name}", functools.partial(compressed, palettizing, target)
    blocks = quantizing(dtype="int4", granularity="per_block", block_size=4)
    yield "mlprogram-int4", functools.partial(compressed, blocks, ct.target.iOS18)
    yield "mlprogram-halves", halves
    yield "mlprogram-unshuffled", unshuffled
