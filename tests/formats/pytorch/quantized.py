"""The operators that PT2 export quantisation leaves in a program."""

import torch
import torch.ao.quantization.fx._decomposed
from torch.nn import functional

from tests.formats.pytorch.exporting import exported, floats, integers

q = torch.ops.quantized_decomposed
INT8, UINT8 = (-128, 127, torch.int8), (0, 255, torch.uint8)


def rounded(x, scale, zero_point, codes):
    return q.dequantize_per_tensor(q.quantize_per_tensor(x, scale, zero_point, *codes), scale, zero_point, *codes)


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        for name, shape in {"first": (8, 3, 3, 3), "second": (5, 8)}.items():
            self.register_buffer(name, torch.randint(-127, 128, shape, dtype=torch.int8))
            self.register_buffer(f"{name}_scales", torch.rand(shape[0]) / 300)
        self.register_buffer("bias", torch.randn(8))

    def forward(self, x):
        zeros = torch.zeros(8, dtype=torch.int64)
        first = q.dequantize_per_channel(self.first, self.first_scales, zeros, 0, *INT8)
        x = functional.conv2d(rounded(x, 0.03, -5, INT8), first, self.bias, padding=1).relu()
        x = rounded(functional.max_pool2d(rounded(x, 0.02, 0, UINT8), 2), 0.02, 0, UINT8).amax((2, 3))
        return functional.linear(x, q.dequantize_per_channel(self.second, self.second_scales, None, 0, *INT8))


def conversions(x, scales, zeros):
    scale, zero = q.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
    dynamic = q.quantize_per_tensor.tensor(x, scale, zero, *INT8)
    by_token = q.choose_qparams_per_token_asymmetric(x, torch.int8)
    tokens = q.quantize_per_token(x, *by_token, *INT8)
    groups = q.quantize_per_channel_group(x, scales, zeros, -8, 7, torch.int8, 4)
    return (
        [scale, zero, dynamic, q.dequantize_per_tensor.tensor(dynamic, scale, zero, *INT8)],
        [tokens, q.dequantize_per_token(tokens, *by_token, *INT8, torch.float32)],
        [groups, q.dequantize_per_channel_group(groups, scales, zeros, -8, 7, torch.int8, 4, torch.float32)],
        q.quantize_per_channel(x, scales[:, 0], zeros[:, 0].long(), 0, -127, 127, torch.int8),
    )


CASES = {
    "quantized_network": exported(Network, floats("batch", 3, 6, 6), sizes=[{"batch": 2}, {"batch": 3}]),
    "quantized_conversions": exported(
        conversions, floats(3, 8), floats(3, 2, low=0.01, high=0.3), integers(3, 2, low=-3, high=3, dtype=torch.int8)
    ),
}
