"""Has Caffe give a folder's model.prototxt weights, and run it on inputs.npz. This is for Caffe's Python 3.6."""

import os
import sys

import caffe
import numpy as np
from caffe.proto import caffe_pb2


def old_layout(net):
    stored = caffe_pb2.NetParameter()
    for name, blobs in net.params.items():
        layer = stored.layers.add(name=name)
        for blob in blobs:
            num, channels, height, width = (1,) * (4 - blob.data.ndim) + blob.data.shape
            layer.blobs.add(num=num, channels=channels, height=height, width=width, data=blob.data.ravel().tolist())
    return stored.SerializeToString()


def main(folder, layout):
    os.chdir(folder)
    net, random = caffe.Net("model.prototxt", caffe.TEST), np.random.RandomState(0)
    for name, blobs in net.params.items():
        for blob in blobs:
            values = random.normal(0, 0.4, blob.data.shape)
            blob.data[...] = abs(values) + 0.5 if net.layer_dict[name].type == "BatchNorm" else values
    net.save("model.caffemodel")
    if layout == "old":
        with open("model.caffemodel", "wb") as file:  # noqa: PTH123
            file.write(old_layout(net))
        net = caffe.Net("model.prototxt", "model.caffemodel", caffe.TEST)
    for name, array in np.load("inputs.npz").items():
        net.blobs[name].data[...] = array
    np.savez("outputs.npz", **net.forward())


main(*sys.argv[1:])
