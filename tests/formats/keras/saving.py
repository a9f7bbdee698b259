"""Builds a model in Keras 3 or tf-keras, saves it, and records what it computes."""

import dataclasses
import functools
import json
import logging
import warnings
import zlib

import keras
import numpy as np
import tf_keras

from tests.formats.case import Case

warnings.simplefilter("ignore")
for logger in ("absl", "tensorflow"):
    logging.getLogger(logger).setLevel(logging.ERROR)

# A flavour is a Keras and a format.
KERAS, H5, OLD_KERAS, OLD_H5 = FLAVOURS = "3.keras", "3.h5", "2.keras", "2.h5"
NEW, OLD, BOTH = [KERAS], [OLD_H5], [KERAS, OLD_H5]

CASES = []


@dataclasses.dataclass
class Input:
    """None in `shape` is an open size. With `below` the elements are whole numbers. Zeros pad one that is `padded`."""

    shape: tuple
    below: int | None = None
    dtype: str = "float32"
    padded: bool = False
    batch: int | None = None

    def sample(self, random, run):
        shape = [self.batch or (3, 2)[run], *[(6, 9)[run] if size is None else size for size in self.shape]]
        x = random.integers(self.padded, self.below, shape) if self.below else random.normal(0, 2, shape)
        if self.padded:
            x[0, -2:] = x[1, 0] = x[1, 2] = 0
        return x.astype(self.dtype)


def tokens(length=None, below=7):
    return Input((length,), below, "int32", padded=True)


def steps(*shape):
    return Input(shape, padded=True)


def randomize(model, random):
    """Many weights start as zeros or ones, which would hide a mix-up."""
    for weight in model.weights:
        if "float" in str(getattr(weight, "dtype", None)):  # a vocabulary has none
            values = random.normal(0, 0.5, tuple(weight.shape))
            weight.assign(np.array(abs(values) + 0.3 if "variance" in weight.name else values, weight.numpy().dtype))
    for layer in model._flatten_layers():
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()


def classes_in(config):
    """The layers and operations, as the file names them."""
    if isinstance(config, dict) and isinstance(config.get("config"), dict) and "name" in config["config"]:
        name = config["class_name"]
        if name.endswith("OpLambda"):
            yield "tf." + config["config"]["function"]
        elif ".ops." in config.get("module", "") or config.get("module", "").endswith(".activations"):
            yield "ops." + name
        elif not name.endswith("Policy") and name not in ("Functional", "Sequential"):
            yield name
    for item in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from classes_in(item)


def named(structure):
    """Kiln's names for a model's inputs or outputs, where no layer gives them from a second call."""
    if isinstance(structure, dict):
        return sorted(structure)
    histories = [tensor._keras_history for tensor in keras.tree.flatten(structure)]
    return [layer.name + (f":{result}" if result else "") for layer, _, result in histories]


def compared(model, inputs, random, count=2):
    """Runs of the model on samples of `inputs`."""
    structure = model.input if hasattr(model, "input") and isinstance(model.input, dict) else model.inputs
    runs = []
    for run in range(count):
        arrays = [spec.sample(random, run) for spec in inputs]
        feed = dict(zip(named(structure), arrays, strict=True))
        results = model(
            feed if isinstance(structure, dict) else arrays[0] if len(arrays) == 1 else arrays, training=False
        )
        names = named(results if isinstance(results, dict) else model.outputs)
        runs.append((feed, dict(zip(names, map(np.asarray, keras.tree.flatten(results)), strict=True))))
    return runs


def built(build, inputs, flavour, random):
    framework = keras if flavour.startswith("3") else tf_keras
    framework.backend.clear_session()
    symbols = [framework.Input(spec.shape, spec.batch, dtype=spec.dtype, name=f"x{i}") for i, spec in enumerate(inputs)]
    model = build(framework, framework.layers, *symbols)
    if not isinstance(model, framework.Model):
        model = framework.Model(symbols[0] if len(symbols) == 1 else symbols, model)
    randomize(model, random)
    return model


def make(build, inputs, flavour, refusal, after, folder):
    random = np.random.default_rng(zlib.crc32(build.__name__.encode()))
    model = built(build, inputs, flavour, random)
    name = "model." + flavour.partition(".")[2]
    model.save(folder / name)
    if refusal:
        case = Case(name, [], refusal=refusal)
    else:
        case = Case(name, compared(model, inputs, random), list(classes_in(json.loads(model.to_json()))))
    if after:
        after(case, model, folder)
    return case


def case(*inputs, flavours=BOTH, refusal=None, after=None):
    """Makes cases of a function of a Keras, its layers and the inputs, which gives the outputs or a model.

    An input is an `Input` or its shape. `after` may change the case and its files. Open sizes take longer to
    compile, so the batch is open only with that or with another open size.
    """
    inputs = [spec if isinstance(spec, Input) else Input(spec) for spec in inputs]
    if not after and all(None not in spec.shape for spec in inputs):
        inputs = [dataclasses.replace(spec, batch=spec.batch or 2) for spec in inputs]

    def register(build):
        for flavour in flavours:
            CASES.append(
                (f"{build.__name__}-{flavour}", functools.partial(make, build, inputs, flavour, refusal, after))
            )
        return build

    return register


def each(x, *layers):
    return [layer(x) for layer in layers]
