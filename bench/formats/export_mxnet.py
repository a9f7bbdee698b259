"""Saves the named networks of Gluon's model zoo, with seeded weights, as a symbol and through MXNet's ONNX exporter."""

import sys

import mxnet as mx
import numpy as np

from bench.formats.suite import MXNET, NETWORKS, Network
from bench.oracle import Sample

SHAPE = (1, 3, 224, 224)


def calibrated(name: str) -> mx.gluon.HybridBlock:
    """Its batch norms have seen some data, which keeps the signal alive down to the last layer."""
    mx.random.seed(0)
    model = mx.gluon.model_zoo.vision.get_model(name)
    model.initialize(mx.init.Xavier(magnitude=2))
    images = mx.nd.random.normal(shape=(2, *SHAPE[1:]))
    model.apply(forget_quickly)
    with mx.autograd.record():
        scores = model(images)
    scores.backward()  # which is when MXNet updates the statistics
    return model


def forget_quickly(block: mx.gluon.Block) -> None:
    if isinstance(block, mx.gluon.nn.BatchNorm):
        block._kwargs["momentum"] = 0


def export(network: Network) -> None:
    model, random = calibrated(network.name.removeprefix("mxnet_")), np.random.default_rng(0)
    model.hybridize()
    images = [random.standard_normal(SHAPE, np.float32) for _ in "ab"]
    samples = [Sample({"x": x}, {"output": model(mx.nd.array(x)).asnumpy()}) for x in images]
    model.export(str(network.folder / "model"))
    files = str(network.file("mxnet")), str(network.folder / "model-0000.params")
    mx.onnx.export_model(*files, [SHAPE], [np.float32], str(network.file("onnx")))
    network.save_samples(MXNET, samples)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        export(NETWORKS[name])
