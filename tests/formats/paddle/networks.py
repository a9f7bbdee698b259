"""Tensor arrays, decoding, and small whole networks."""

import paddle
from paddle import nn

from tests.formats.paddle.saving import LEGACY, case, floats, given, integers, save_layer, weight


@case(x=floats(2), i=given([1], [0], "int64"), runs=floats((1, 2)))
def arrays(x, i, runs):
    array = paddle.tensor.create_array("float32")
    for position in range(2):
        paddle.tensor.array_write(x + position, paddle.full([1], position, "int64"), array)
    paddle.tensor.array_write(x * runs.sum(), i, array)
    return [paddle.tensor.array_read(array, 1 - i), paddle.tensor.array_length(array), paddle.concat(array)]


@case(
    fixed=LEGACY, x=floats((3, 2), (4, 2), 5), lengths=given([4, 1, 3], [1, 1], "int64"), parents=integers((4, 3), 2, 3)
)
def decoding(x, lengths, parents):
    labels = (x[:, :, :1] > 0).cast("int64") + 1
    return [
        *paddle.text.viterbi_decode(x, weight(5, 5), lengths),
        *paddle.text.viterbi_decode(x, weight(5, 5), lengths, False),
        nn.functional.gather_tree(parents.cumsum(0), parents),
        *nn.functional.softmax_with_cross_entropy(x, labels, ignore_index=1, return_softmax=True),
        nn.functional.softmax_with_cross_entropy(x, nn.functional.softmax(-x, 1), soft_label=True, axis=1),
    ]


@case(x=floats(2))
def printing(x):
    return [paddle.static.Print(x, first_n=1, message="x") + 1, x * 2]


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


class Detector(nn.Layer):
    """A pyramid, anchors that follow the image's size, the best queries, and attention to points that they choose."""

    def __init__(self):
        super().__init__()
        self.stages = nn.LayerList([nn.Conv2D(3, 8, 3, 2, 1), nn.Conv2D(8, 8, 3, 2, 1)])
        self.classes, self.boxes, self.points = nn.Linear(8, 3), nn.Linear(8, 4), nn.Linear(8, 4)

    def forward(self, image, scale):
        fine = nn.functional.swish(self.stages[0](image))
        coarse = nn.functional.hardswish(self.stages[1](fine))
        fine = fine + nn.functional.interpolate(coarse, scale_factor=2)
        memory, anchors = [], []
        for level in (fine, coarse):
            _, _, height, width = paddle.shape(level)
            rows, columns = paddle.meshgrid(paddle.arange(height), paddle.arange(width))
            cells = paddle.stack([columns, rows], -1).astype("float32") + 0.5
            anchors.append((cells / paddle.stack([width, height]).astype("float32")).reshape([1, -1, 2]).tile([2]))
            memory.append(level.flatten(2).transpose([0, 2, 1]))
        memory, anchors = paddle.concat(memory, 1), paddle.concat(anchors, 1)
        scores, best = paddle.topk(self.classes(memory).flatten(1), 4)
        images = paddle.arange(paddle.shape(image)[0], dtype="int64").unsqueeze(-1).tile([1, 4])
        places = paddle.stack([images, best // 3], -1)
        queries = paddle.gather_nd(memory, places)
        seen = nn.functional.grid_sample(fine, self.points(queries).reshape([0, 0, 2, 2]).tanh(), align_corners=False)
        boxes = self.boxes(queries + seen.mean(-1).transpose([0, 2, 1])) + paddle.gather_nd(
            memory[:, :, :4] * anchors, places
        )
        return scores, best % 3, boxes * scale.flip(1).tile([1, 2]).unsqueeze(1)


@case(save_layer, image=floats((1, 2), 3, (8, 12), (12, 8)), scale=floats((1, 2), 2, low=1))
def detector():
    return Detector()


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
