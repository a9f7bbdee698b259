"""Tensor arrays, and small whole networks."""

import paddle
from paddle import nn

from tests.formats.paddle.saving import LEGACY, case, floats, given, integers, save_layer


@case(x=floats(2), i=given([1], [0], "int64"), runs=floats((1, 2)))
def arrays(x, i, runs):
    array = paddle.tensor.create_array("float32")
    for position in range(2):
        paddle.tensor.array_write(x + position, paddle.full([1], position, "int64"), array)
    paddle.tensor.array_write(x * runs.sum(), i, array)
    return [paddle.tensor.array_read(array, 1 - i), paddle.tensor.array_length(array), paddle.concat(array)]


@case(x=floats(2))
def printing(x):
    return [paddle.static.Print(x, first_n=1, message="x") + 1]


@case(save_layer, x=floats((1, 2), 1, 8, 8))
def small_convnet():
    return nn.Sequential(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.ReLU(), nn.Flatten(), nn.Linear(72, 3))


@case(save_layer, x=floats((1, 2), 3, 32, 32))
def mobilenet_v3():
    return paddle.vision.models.MobileNetV3Small(scale=0.25, num_classes=5)


@case(save_layer, x=floats(1, 3, 32, 32))
def shufflenet_v2():
    return paddle.vision.models.ShuffleNetV2(scale=0.25, num_classes=5)


class Encoder(nn.Layer):
    """As PaddleNLP's are."""

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(10, 8, padding_idx=0), nn.Embedding(9, 8)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, activation="gelu"), 2)
        self.register_buffer("temperature", paddle.ones([8]))

    def forward(self, ids):
        ones = paddle.ones_like(ids)
        mask = ((ids == 0).astype("float32") * -1e4).unsqueeze([1, 2])
        y = self.encoder(self.words(ids) + self.positions(paddle.cumsum(ones, 1) - ones), mask)
        return y, (y[:, 0] * self.temperature).tanh()


@case(save_layer, ids=integers((2, 1), (5, 7), high=10))
def transformer_encoder():
    return Encoder()


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([2]))

    def forward(self, x):
        paddle.assign(self.total + x, self.total)
        return self.total * x


# Paddle 3 leaves the assignment out.
@case(save_layer, only=LEGACY, x=floats(2), refusal="changes its weight")
def weight_that_changes():
    return Counter()
