"""What OneFlow 0.9 saves and runs. Each graph is a model.pb, and a model.mlir if OneFlow can write that."""

import ctypes
import functools
import importlib.util
from pathlib import Path

from tests.formats.case import Case, normal

# OneFlow's wheel needs cuDNN even on a CPU, and does not say where that is.
NVIDIA = Path(importlib.util.find_spec("nvidia").submodule_search_locations[0])
ctypes.CDLL(str(NVIDIA / "cudnn/lib/libcudnn.so.8"), ctypes.RTLD_GLOBAL)

import oneflow as flow  # noqa: E402
from oneflow import nn  # noqa: E402
from oneflow.nn import functional as f  # noqa: E402


class Model(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.own = nn.ModuleList(it for it in layers if isinstance(it, nn.Module))
        self.functions = [it for it in layers if not isinstance(it, nn.Module)]

    def forward(self, x, z):
        return (*(module(x) for module in self.own), *(function(x, z) for function in self.functions))


class Graph(nn.Graph):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def build(self, x, z):
        return self.model(x, z)


def make(layers, form, has_text, folder):
    model = Model(layers()).eval()
    for i, (name, tensor) in enumerate(model.state_dict().items()):
        if tensor.dtype == flow.float32:
            values = normal(i, *tensor.shape) / 2
            tensor.data.copy_(flow.tensor(abs(values) + 0.5 if name.endswith("_var") else values))
    graph, inputs = Graph(model), [normal(seed, 2, 4, 5, 6) for seed in (0, 1)]
    outputs = [y.numpy() for y in graph(*map(flow.tensor, inputs))]
    job = graph._forward_job_proto
    for op in job.net.op:
        op.ClearField("loc")  # a path
    flow.save(graph, folder / "model") if has_text else (folder / "model").mkdir()
    if form == "pb":
        (folder / "model/model.mlir").unlink(missing_ok=True)
        (folder / "model/model.pb").write_bytes(job.SerializeToString())

    def ports(kind, arrays):
        names = [op.name for op in job.net.op if op.HasField(kind)]
        return {name: arrays[i] for i, name in enumerate(names)}

    kinds = [op.user_conf.op_type_name for op in job.net.op if op.HasField("user_conf")]
    return Case("model", [(ports("input_conf", inputs), ports("output_conf", outputs))], kinds)


def of_x(module, names, change=lambda x: x):
    return [lambda x, z, name=name: getattr(module, name)(change(x)) for name in names.split()]


def of_both(names):
    return [lambda x, z, name=name: getattr(flow, name)(x, z[:1]) for name in names.split()]


GRAPHS = {
    "network": lambda: [
        nn.Sequential(
            nn.Conv2d(4, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Dropout(),
            nn.Flatten(),
            nn.Linear(24, 3),
            nn.Softmax(1),
        )
    ],
    "convolutions": lambda: [
        nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0), (1, 2), groups=2, bias=False),
        nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 3, 3), nn.BatchNorm1d(3), nn.MaxPool1d(2), nn.AvgPool1d(2)),
        nn.ConvTranspose2d(4, 3, 3, 2, 1, 1),
        nn.Linear(6, 3),
        lambda x, z: flow.matmul(x, z.transpose(2, 3)),
    ],
    "images": lambda: [
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AvgPool2d(2, 2, ceil_mode=True),
        nn.AvgPool2d(2, divisor_override=3),
        nn.AdaptiveAvgPool2d((2, 4)),
        nn.AdaptiveMaxPool2d((2, 4)),
        nn.Upsample(scale_factor=2),
        nn.Upsample((7, 9), mode="bilinear"),
        nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
        nn.ConstantPad2d((1, 2, 0, 1), 0.5),
        nn.ReflectionPad2d((1, 2, 0, 1)),
        nn.ReplicationPad2d((1, 2, 0, 1)),
        nn.PixelShuffle(2),
    ],
    "norms": lambda: [
        nn.LayerNorm(6),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2d(4),
        nn.LogSoftmax(1),
        lambda x, z: f.normalize(x, dim=1),
    ],
    "activations": lambda: [
        *of_x(f, "sigmoid gelu silu mish selu softsign hardswish logsigmoid hardsigmoid relu6"),
        *(nn.LeakyReLU(0.2), nn.ELU(0.5), nn.CELU(0.5), nn.PReLU(4), nn.Hardtanh(-0.5, 1)),
    ],
    "shrinking": lambda: [nn.Softplus(2, 1), nn.Hardshrink(), nn.Softshrink(), nn.Threshold(0.1, 2)],
    "functions": lambda: [
        *of_x(flow, "neg abs sign square reciprocal exp expm1 erf floor ceil round sin cos atan sinh cosh tanh asinh"),
        *of_x(flow, "sqrt rsqrt log log1p tan asin acos atanh", lambda x: x.sigmoid() * 0.9),
        *of_x(flow, "acosh", lambda x: x.abs() + 1.5),
    ],
    "arithmetic": lambda: [
        *of_both("add sub mul div maximum minimum eq ne lt le gt ge"),
        *(
            lambda x, z, c=c: c(x, 0.5)
            for c in (flow.add, flow.mul, flow.div, flow.eq, flow.ne, flow.lt, flow.le, flow.gt, flow.ge)
        ),
        lambda x, z: (x + z) ** 2,
        lambda x, z: flow.maximum(x, z) - flow.minimum(x, z),
        lambda x, z: x.abs() ** z,
        lambda x, z: x.abs() ** z[:1],
        lambda x, z: x.clamp(-1, 0.5) + x.clamp(min=0) + x.clamp(max=0),
        lambda x, z: flow.where(x > z, x, z * 2),
        lambda x, z: x.masked_fill(z > 0, 3.0),
        lambda x, z: (x * 3).to(flow.int32),
    ],
    "reductions": lambda: [
        lambda x, z: x.sum((1, 3)),
        lambda x, z: x.mean(2, keepdim=True),
        lambda x, z: x.prod(1),
        lambda x, z: flow.amax(x, 1) + flow.amin(z, 1),
        lambda x, z: x.var(3),
        lambda x, z: x.argmax(1),
    ],
    "shapes": lambda: [
        lambda x, z: x.reshape(2, -1, 3).permute(2, 0, 1),
        lambda x, z: x[:1].squeeze(0).unsqueeze(2),
        lambda x, z: flow.cat([x, z], 1),
        lambda x, z: flow.stack([x, z], 2),
        lambda x, z: x[:, 1:, ::2, -4:-1],
        lambda x, z: x.chunk(2, 1)[1],
        lambda x, z: x[:, :1].expand(-1, 3, -1, -1),
        lambda x, z: flow.roll(x, (1, -2), (2, 3)),
        lambda x, z: flow.flip(x, [1]),
        lambda x, z: flow.gather(x, 3, z.argmax(3, keepdim=True)),
        lambda x, z: f.embedding(z.argmax(1), x.reshape(8, -1)[:, :2]),
        lambda x, z: flow.tril(x, 1) + flow.arange(6) + flow.ones(5, 1),
    ],
}
# OneFlow's own translation to MLIR fails on these.
ONLY_BINARY = {"shrinking"}


def cases():
    for name, layers in GRAPHS.items():
        for form in ["pb"] if name in ONLY_BINARY else ["pb", "mlir"]:
            yield f"{name}-{form}", functools.partial(make, layers, form, name not in ONLY_BINARY)
