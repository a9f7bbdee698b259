"""Turns a Python function of tensors into a case: a GraphDef, and what TensorFlow computes for it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import meta_graph

from tests.formats.case import Case

v1 = tf.compat.v1


@dataclass(frozen=True)
class Drawn:
    """An input of random numbers. A string in its shape is a size that the graph leaves open."""

    shape: tuple
    draw: Callable

    def __call__(self, sizes=None):
        return np.asarray(self.draw([sizes[extent] if isinstance(extent, str) else extent for extent in self.shape]))


def floats(*shape, low=-2, high=2, dtype=np.float32):
    """Multiples of 1/64, which compress well."""
    return Drawn(shape, lambda sizes: np.asarray(np.random.randint(low * 64, high * 64, sizes) / 64).astype(dtype))


def integers(*shape, low=-9, high=10, dtype=np.int32):
    return Drawn(shape, lambda sizes: np.random.randint(low, high, sizes).astype(dtype))


def bools(*shape):
    return integers(*shape, low=0, high=2, dtype=bool)


def weights(*shape, **bounds):
    return tf.constant(floats(*shape, **bounds)())


def operators_in(graph_def):
    functions = graph_def.library.function
    return [node.op for nodes in [graph_def.node, *(function.node_def for function in functions)] for node in nodes]


def _build(function, shapes, arrays, seed):
    np.random.seed(seed)
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(array.dtype, shapes[i], f"x{i}") for i, array in enumerate(arrays)]
        results = tf.nest.flatten(function(*inputs))
        names = [tf.identity(result, f"y{i}").op.name for i, result in enumerate(results)]
    return graph, names


def graph_case(function, *inputs, sizes=({},), again=(), oracle=None, edit=None, refusal=None, **options):
    """Gives the maker of a case whose inputs are x0, x1... and whose outputs are y0, y1...

    `inputs` are arrays or `Drawn`. There is a run for each dict of open `sizes`, and one for each list of inputs in
    `again`. `oracle` computes the same as `function`, where TensorFlow has no kernel for that on a CPU. `edit` changes
    the GraphDef before it is saved. `options` are those of `kiln.read`.
    """

    def make(folder):
        seed = zlib.crc32(folder.name.encode())
        np.random.seed(seed)
        given = [(inputs, own) for own in sizes] + [(other, sizes[0]) for other in again]
        feeds = [[x(own) if isinstance(x, Drawn) else np.asarray(x) for x in run] for run, own in given]
        declared = [x.shape if isinstance(x, Drawn) else np.shape(x) for x in inputs]
        shapes = [[None if isinstance(extent, str) else extent for extent in shape] for shape in declared]

        graph, names = _build(function, shapes, feeds[0], seed ^ 1)
        graph_def = v1.graph_util.extract_sub_graph(graph.as_graph_def(), names)
        if seed % 2:  # A SavedModel leaves out attributes that have their default values, and a frozen graph does not.
            holder = v1.MetaGraphDef(graph_def=graph_def)
            meta_graph.strip_graph_default_valued_attrs(holder)
            graph_def = holder.graph_def
        if edit:
            edit(graph_def)
        (folder / "model.pb").write_bytes(graph_def.SerializeToString(deterministic=True))

        if oracle:
            graph, _ = _build(oracle, shapes, feeds[0], seed ^ 1)
        kept, runs = {node.name for node in graph_def.node}, []
        with v1.Session(graph=graph, config=_plain_session()) as session:
            for arrays in feeds:
                feed = {f"x{i}": array for i, array in enumerate(arrays) if f"x{i}" in kept}
                fetches = {} if refusal else {name: f"{name}:0" for name in names}
                runs.append((feed, session.run(fetches, {f"{name}:0": array for name, array in feed.items()})))
        return Case("model.pb", runs, operators_in(graph_def), options, refusal=refusal)

    return make


def _plain_session():
    """Runs the graph's own kernels, and not what the optimiser would put in their place."""
    config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config
