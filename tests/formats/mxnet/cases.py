"""What MXNet 1.9 saves and runs."""

import functools
import json
import os
import struct

import mxnet as mx
import numpy as np
from mxnet.gluon import nn, rnn

from tests.formats.case import Case, normal
from tests.formats.mxnet.symbols import INPUTS, SYMBOLS

# Its fused kernels can overwrite an operand that is still needed.
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"


def shapes_of(symbol, inputs):
    arguments, _, states = symbol.infer_shape(**{name: x.shape for name, x in inputs.items()})
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    return {names[i]: shape for i, shape in enumerate(arguments + states)}


def run(symbol, inputs, weights):
    arrays = {name: mx.nd.array(x) for name, x in (inputs | weights).items()}
    labels = {name: mx.nd.zeros(shape) for name, shape in shapes_of(symbol, inputs).items() if name.endswith("_label")}
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    executor = symbol.bind(mx.cpu(), labels | arrays, aux_states=states)
    outputs = executor.forward(is_train=False)
    return inputs, {name: outputs[i].asnumpy() for i, name in enumerate(symbol.list_outputs())}


def case_of(symbol, inputs, weights):
    kinds = {node["op"] for node in json.loads(symbol.tojson())["nodes"]} - {"null"}
    options = {"shapes": {name: x.shape for name, x in inputs.items()}}
    return Case("model-symbol.json", [run(symbol, inputs, weights)], list(kinds), options)


def seeded(name, seed, shape):
    return abs(normal(seed, *shape)) + 0.5 if name.endswith("_var") else normal(seed, *shape) / 2


def checkpoint(build, folder):
    with mx.name.NameManager():
        symbol = mx.sym.Group(build())
    inputs = {name: INPUTS[name] for name in symbol.list_arguments() if name in INPUTS}
    shapes = {name: it for name, it in shapes_of(symbol, inputs).items() if name not in inputs and "_label" not in name}
    weights = {name: seeded(name, i, shape) for i, (name, shape) in enumerate(shapes.items())}
    stored = {("aux:" if "_moving_" in name else "arg:") + name: mx.nd.array(x) for name, x in weights.items()}
    symbol.save(str(folder / "model-symbol.json"))
    if stored:
        mx.nd.save(str(folder / "model-0012.params"), stored)
    return case_of(symbol, inputs, weights)


def old_layout(folder):
    """As in version 0.8: attributes under "param", no statistics among the inputs, and arrays with no version."""
    case = checkpoint(SYMBOLS["network"], folder)
    graph = json.loads((folder / case.model).read_text())
    kept = [i for i, node in enumerate(graph["nodes"]) if "_moving_" not in node["name"]]

    def entries(listed):
        return [[kept.index(entry[0]), entry[1]] for entry in listed if entry[0] in kept]

    nodes = [
        {
            "op": it["op"],
            "param": it.get("attrs", {}) if it["inputs"] else {},
            "name": it["name"],
            "inputs": entries(it["inputs"]),
            "backward_source_id": -1,
        }
        for it in (graph["nodes"][i] for i in kept)
    ]
    variables = [i for i, node in enumerate(nodes) if node["op"] == "null"]
    text = json.dumps({"nodes": nodes, "arg_nodes": variables, "heads": entries(graph["heads"])}, indent=1)
    (folder / case.model).write_text(text)

    arrays = mx.nd.load(params := str(folder / "model-0012.params"))
    stored = struct.pack("<3Q", 0x112, 0, len(arrays))
    for x in arrays.values():
        stored += struct.pack(f"<{x.ndim + 4}i", x.ndim, *x.shape, 1, 0, 0) + x.asnumpy().tobytes()
    stored += struct.pack("<Q", len(arrays)) + b"".join(struct.pack("<Q", len(it)) + it.encode() for it in arrays)
    (folder / "model-0012.params").write_bytes(stored)
    weights = {name[4:]: x.asnumpy() for name, x in mx.nd.load(params).items()}
    return case_of(mx.sym.load(str(folder / case.model)), case.runs[0][0], weights)


def gluon(layers, x, folder):
    with mx.name.NameManager():
        net = nn.HybridSequential(prefix="net_")
        with net.name_scope():
            net.add(*layers())
        net.initialize()
        net.hybridize()
        net(mx.nd.array(x))
    for i, (name, parameter) in enumerate(net.collect_params().items()):
        parameter.set_data(mx.nd.array(seeded(name, i, parameter.shape)))
    net.export(str(folder / "model"))
    weights = {name: parameter.data().asnumpy() for name, parameter in net.collect_params().items()}
    return case_of(mx.sym.load(str(folder / "model-symbol.json")), {"data": x}, weights)


def quantized(folder):
    x = mx.sym.contrib.quantize_v2(mx.sym.var("x"), min_calib_range=-1, max_calib_range=1, name="q")
    x.save(str(folder / "model-symbol.json"))
    return Case("model-symbol.json", [], options={"shapes": {"x": [2]}}, refusal="_contrib_quantize_v2")


GLUON = {
    "gluon_image": (
        lambda: [nn.Conv2D(4, 3), nn.BatchNorm(), nn.PReLU(), nn.MaxPool2D(ceil_mode=True), nn.Swish(), nn.Dense(3)],
        INPUTS["x"],
    ),
    "gluon_lstm": (lambda: [nn.Embedding(5, 3), rnn.LSTM(4, 2, "NTC", bidirectional=True)], INPUTS["indices"]),
    "gluon_gru": (lambda: [rnn.GRU(4), rnn.RNN(3, activation="tanh"), rnn.RNN(3), nn.LayerNorm()], INPUTS["steps"]),
}


def cases():
    for name, build in SYMBOLS.items():
        yield name, functools.partial(checkpoint, build)
    for name, (layers, x) in GLUON.items():
        yield name, functools.partial(gluon, layers, np.float32(x))
    yield "old_layout", old_layout
    yield "quantized", quantized
