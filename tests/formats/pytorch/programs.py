"""Signatures, weights, state, open sizes and control flow."""

import collections
import dataclasses
import math

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torch.export import Dim
from torch.nn import functional

from tests.formats.pytorch.elementwise import aten
from tests.formats.pytorch.exporting import exported, floats, integers

Pair = collections.namedtuple("Pair", ["first", "second"])
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="Pair")


@dataclasses.dataclass
class Detections:
    boxes: torch.Tensor
    scores: torch.Tensor


torch.export.register_dataclass(Detections, serialized_type_name="Detections")


def nested(x, extras, factor, mode):
    y = x * factor + extras["shift"] if mode == "affine" else x
    return {
        "same": x,
        "pair": Pair(y, y),
        "rest": [None, 3, 2.5, extras["list"][1] - extras["list"][0]],
        "found": Detections(-x, -y),
    }


class Weights(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.second.weight = self.first.weight
        memory = torch.randn(6, 8)
        self.transposed, self.gapped = nn.Parameter(torch.randn(6, 4).t()), nn.Parameter(memory[1:5, ::2])
        self.offset, self.empty = nn.Parameter(torch.randn(3, 4)[1]), nn.Parameter(torch.zeros(0, 4))
        self.register_buffer("repeated", torch.randn(4).expand(3, 4))
        self.register_buffer("fleeting", torch.tensor([True, False, True, True]), persistent=False)
        self.register_buffer("turns", torch.polar(torch.ones(2), torch.randn(2)))
        self.plain = torch.randn(4)
        self.conv = nn.Conv2d(2, 3, 2).to(memory_format=torch.channels_last)

    def forward(self, x):
        y = self.second(self.first(x)) @ self.gapped + self.offset + self.repeated + self.plain * self.fleeting
        turned = torch.view_as_real(torch.view_as_complex(x.view(3, 2, 2)) * self.turns)
        return y @ self.transposed, torch.cat([self.empty, x]), turned, self.conv(x.view(1, 2, 2, 3))


def narrow_network(dtype):
    class Network(nn.Sequential):
        def __init__(self):
            layers = nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.Linear(6, 5), nn.LayerNorm(5), nn.Softmax(-1)
            super().__init__(*(layer.to(dtype) for layer in layers))

    return exported(Network, floats(2, 2, 8, dtype=dtype))


class Contexts(nn.Linear):
    def __init__(self):
        super().__init__(4, 3)

    def forward(self, x):
        with torch.no_grad():
            y = x * 2
        with torch.autocast("cpu", torch.bfloat16):
            z = super().forward(y)
            with torch.autocast("cpu", enabled=False):
                exact = x @ x.T
        return z, exact


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.zeros(4, 3))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))
        self.register_buffer("average", torch.randn(3))

    def forward(self, x):
        self.cache.index_copy_(0, self.position, x[:1])
        self.position += 1
        before = self.average * 1
        self.average[1:].lerp_(x[1, 1:], 0.25)
        return self.cache.sum(0), before


class Training(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(3)

    def forward(self, x):
        return self.norm.train()(x), self.norm.running_var * 1, self.norm.running_mean * 1


def edges(x, k):
    """Empty tensors and those of rank 0."""
    empty, one = x[:0], x[0, 0]
    return (
        [
            empty.mean(0),
            empty @ x.T,
            x[:, :0] @ x[:, :0].T,
            empty.softmax(1),
            empty.view(0, 2, 2),
            empty.sort(0)[0],
            x[k[:0]],
        ],
        [
            one.softmax(0),
            one.cumsum(0),
            one.max(0),
            one.argmax(),
            one.squeeze(0),
            one.flip(0),
            one.transpose(0, -1),
            one.view(1),
        ],
        [
            one.repeat(2),
            torch.stack([one, one]),
            one.amax(),
            one.t(),
            x[k[0]],
            x.index_select(0, k[0]),
            x[1, k[0]].item(),
        ],
    )


def writes_in_a_branch(x):
    return torch.cond(x.sum() > 0, lambda y: y[1:].mul(2).add_(1), lambda y: y[1:].clone().zero_(), (x,))


def after_a_mask(x):
    chosen = x[x[:, 0] > 0]
    kept = chosen.reshape(-1).float().contiguous()
    kept.clamp_(min=0)
    return chosen, kept


def writes_its_input(x, cache):
    cache[1] = x
    return cache.sum(0)


def open_sizes(x):
    n, m = x.shape
    return (
        [x.view(n * m), x.reshape(-1, n), x[:, : m // 2], x[1:, -2:], x[-1], x.repeat(m % 3 + 1, 1), x.roll(1, 1)],
        [torch.arange(n), torch.arange(1, m, 2), torch.ones(m, m).tril(), x.new_zeros(n + m, 2 * n), x.cumsum(1)],
        [x / m, x * math.sqrt(2) * m**-0.5, x + torch.sym_max(n, m) - torch.sym_min(n, 4), x.flip(1), x.var(1)],
        [n * m, n > m, n / m, x.numel(), (n - m) // 2, n**2, torch.sym_int(m * 0.7), -n % 3],
        [functional.pad(x, (0, -m % 4)), torch.cat([x, x], 1).chunk(2, 1), x.topk(m - 1)[0], x.narrow(1, 1, m - 2)],
        torch.sym_ite((n > 3) & (m > 3) | torch.sym_not(n == m), n, m),
    )


def open_writes(x):
    y = x * 2
    y[:, 1:] += x[:, :-1]
    y[::2] = 0
    y.view(-1)[-1] = 7
    return y


def open_images(x, w):
    y = functional.max_pool2d(functional.conv2d(x, w, stride=2, padding=1), 2, ceil_mode=True)
    return (
        [y.flatten(2), functional.adaptive_avg_pool2d(x, (3, 2))],
        [functional.interpolate(y, x.shape[2:], mode=mode) for mode in ("nearest", "bilinear")],
        [functional.interpolate(x, scale_factor=factor) for factor in (2, 0.5, 1.3)],
    )


def layouts(x):
    y = torch.cat([x, x], 1)[1:, 2:].t()
    return y.numel(), y.stride(1), y.storage_offset(), y


def ask_directly(program):
    """The tracer works these numbers out from the sizes, so the operators that give them have to be put in."""
    output = program.graph.output_node()
    *numbers, y = output.args[0]
    calls = (aten.sym_numel.default, y), (aten.sym_stride.int, y, 1), (aten.sym_storage_offset.default, y)
    for node, (target, *arguments) in zip(numbers, calls, strict=True):
        node.target, node.args = target, tuple(arguments)
    for node in reversed(program.graph.nodes):
        if not node.users and node.op == "call_function":
            program.graph.erase_node(node)
    for node in numbers:
        output.prepend(node)


def from_data(x, n):
    count, signed = n[0].item(), aten._local_scalar_dense(n[1])
    torch._check(count >= 0)
    torch._check(count <= x.shape[0])
    aten.sym_constrain_range(signed, min=-9, max=9)
    aten.sym_constrain_range_for_size(count)
    torch._assert_async(x.abs().sum() > 0)
    chosen = x[x > 0]
    return (
        x[:count] + torch.ones(count),
        x * signed,
        x + x.max().item(),
        chosen.sum() / chosen.shape[0],
        chosen[:, None] * chosen,
    )


def asserts(x, n):
    torch._check(n.item() < 3)
    return x * n.item()


def branches(x, y):
    by_value = torch.cond(x.sum() > 0, lambda a: (a + y, a.cos()), lambda a: (a * x.shape[0], a.sin()), (x,))
    return by_value, torch.cond(x.shape[0] > 3, lambda: x.relu().add_(1), lambda: -x)


def loops(x, limit):
    counted = torch.while_loop(lambda i, y: i < limit, lambda i, y: (i + 1, y * 0.5 + x), (torch.tensor(0), x * 2))
    rows = map_rows(lambda row, other: row * other.sum(), x, x + 1)
    return counted, rows, scan(lambda total, row: (total + row, total * row), torch.ones(3), x)


def picks_by_size(x):
    return x + 1 if x.shape[0] % 2 == 0 else x - 1


def unsupported(x):
    return torch.linalg.pinv(x).relu(), torch.special.i0(x), torch.linalg.norm(x, 2)


def failing(make, refusal, **inputs):
    """The case that `make` makes, but with inputs for which it has to fail."""

    def changed(folder):
        case = make(folder)
        return dataclasses.replace(case, runs=[(case.runs[0][0] | inputs, {})], refusal=refusal)

    return changed


def zeros(*shape):
    return torch.zeros(shape).numpy()


BOUNDED = Dim("n", min=4, max=9)
SIZES = [{"n": 5, "m": 7}, {"n": 3, "m": 12}, {"n": 6, "m": 8}]
RELATED = exported(
    lambda x, y: x.view(-1, 2).sum(1) + y[1:],
    floats("2 * n"),
    floats("n + 1"),
    sizes=[{"n": 5}, {"n": 9}],
    dynamic=({0: 2 * BOUNDED}, {0: BOUNDED + 1}),
)
CASES = {
    "nested": exported(nested, floats(3), {"shift": floats(3), "list": [floats(2), floats(2)]}, 1.5, "affine"),
    "weights": exported(Weights, floats(3, 4)),
    "float16": narrow_network(torch.float16),
    "bfloat16": narrow_network(torch.bfloat16),
    "contexts": exported(Contexts, floats(2, 4)),
    "state": exported(Stateful, floats(2, 3), sizes=[{}] * 3),
    "state_core": exported(Stateful, floats(2, 3), sizes=[{}] * 3, core=True),
    "training": exported(Training, floats(4, 3), sizes=[{}] * 2),
    "training_core": exported(Training, floats(4, 3), sizes=[{}] * 2, core=True),
    "edges": exported(edges, floats(3, 4), torch.tensor([1, 2])),
    "branch_writes": exported(writes_in_a_branch, floats(3), sizes=[{}] * 4),
    "write_after_a_mask": exported(after_a_mask, floats(6, 2), sizes=[{}] * 2),
    "written_input": exported(writes_its_input, floats(3), floats(2, 3), updated=["cache"]),
    "written_input_core": exported(writes_its_input, floats(3), floats(2, 3), updated=["cache"], core=True),
    "open_sizes": exported(open_sizes, floats("n", "m"), sizes=SIZES),
    "open_writes": exported(open_writes, floats("n", "m"), sizes=SIZES),
    "open_images": exported(open_images, floats(1, 2, "n + 8", "m + 8"), floats(3, 2, 3, 3), sizes=SIZES),
    "open_number": exported(lambda x, k: x[:k] * k, floats(6), 3, dynamic=(None, Dim.DYNAMIC)),
    "layouts": exported(layouts, floats("n", "m"), sizes=SIZES, edit=ask_directly),
    "related_sizes": RELATED,
    "unrelated_sizes": failing(RELATED, "needs axis 0 of .* to be", y=zeros(8)),
    "size_too_small": failing(RELATED, "exported for .* of at least", x=zeros(6), y=zeros(4)),
    "size_too_large": failing(RELATED, "exported for .* of at most", x=zeros(20), y=zeros(11)),
    "guard_holds": exported(picks_by_size, floats("n"), sizes=[{"n": 4}, {"n": 10}]),
    "guard_fails": failing(
        exported(picks_by_size, floats("n"), sizes=[{"n": 4}]), "exported for shapes where", x=zeros(5)
    ),
    "from_data": exported(from_data, floats(6), torch.tensor([4, -3]), sizes=[{}] * 2),
    "assertion_fails": failing(
        exported(asserts, floats(2), torch.tensor(1)), "the model asserts", n=torch.tensor(5).numpy()
    ),
    "branches": exported(branches, floats("n", 3), floats(3), sizes=[{"n": n} for n in (5, 2, 4, 3, 6)]),
    "loops": exported(loops, floats(4, 3), integers(low=0, high=5), sizes=[{}] * 3),
    "unsupported": exported(unsupported, floats(3, 3), refusal=r"(?s)3 nodes.*Frobenius.*linalg_pinv.*special_i0"),
}
