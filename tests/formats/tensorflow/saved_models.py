"""SavedModels of TensorFlow 1 and 2, and those that both versions of Keras write."""

import shutil

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.saved_model import loader_impl

from tests.formats.case import Case
from tests.formats.tensorflow.graph_files import needed_operators
from tests.formats.tensorflow.graphs import floats, integers, v1

ROWS = tf.TensorSpec([None, 3])


def natural(key):
    return key.rstrip("0123456789"), len(key), key


def saved_case(save, *feeds, key="serving_default", path="model", edit=None, refusal=None, **options):
    """`save` writes a SavedModel to a path. Its signature `key` is loaded again, and run on each of `feeds` in turn."""

    def make(folder):
        keras.utils.set_random_seed(0)
        tf_keras.utils.set_random_seed(0)
        model = folder / "model"
        save(str(model))
        runs, operators = [], []
        if not refusal:
            graph = next(it for it in loader_impl.parse_saved_model(str(model)).meta_graphs if key in it.signature_def)
            signature = graph.signature_def[key]
            names = options.get("outputs") or sorted(signature.outputs, key=natural)
            fetches = {name: signature.outputs[name].name for name in names}
            operators = needed_operators(graph.graph_def, fetches.values())
            with v1.Session(graph=tf.Graph()) as session:
                v1.saved_model.load(session, graph.meta_info_def.tags, str(model))
                for feed in feeds:
                    arrays = {name: draw() for name, draw in feed.items()}
                    runs.append(
                        (arrays, session.run(fetches, {signature.inputs[n].name: x for n, x in arrays.items()}))
                    )
        if edit:
            edit(model)
        return Case(path, runs, operators, options, refusal=refusal)

    return make


class Layer(tf.Module):
    def __init__(self):
        self.w, self.b = tf.Variable(floats(3, 3)()), tf.Variable(floats(3)())  # both are named "Variable"
        self.table, self.offset = tf.Variable(floats(2, 5, 3)()), tf.constant(floats(3)())
        self.words = tf.Variable(["not", "numbers"])

    @tf.function(input_signature=[ROWS])
    def affine(self, x):
        return {"y": tf.matmul(x, self.w) + self.b + self.offset, "negated": -x}

    @tf.function(input_signature=[tf.TensorSpec([2, 3], tf.int32)])
    def lookups(self, ids):
        rows = tf.raw_ops.ResourceGather(resource=self.table.handle, indices=ids, dtype=tf.float32, batch_dims=1)
        found = [rows, self.table.sparse_read(ids % 2), self.table.gather_nd(ids[:, :2] % 2)]
        found += [tf.raw_ops.VariableShape(input=self.table.handle), self.table.is_initialized()]
        return found + [ids + k for k in range(7)]


def layer(**signatures):
    def save(path):
        module = Layer()
        tf.saved_model.save(module, path, {key: getattr(module, name) for key, name in signatures.items()})

    return save


class Counting(tf.Module):
    def __init__(self):
        self.total, self.calls, self.seen = tf.Variable(floats(4, 3)()), tf.Variable(0), tf.Variable(10.0)

    @tf.function(input_signature=[tf.TensorSpec([2, 3])])
    def straight(self, x):
        before = self.total.read_value()
        self.total.assign(self.total * 0.5)
        self.total.assign_sub(tf.ones([4, 3]))
        for update in "update", "add", "sub", "mul", "min", "max":
            getattr(self.total, f"scatter_{update}")(tf.IndexedSlices(x + len(update) / 8, [len(update) % 4, 0]))
        self.total.scatter_nd_update([[1, 1], [2, 0], [2, 2]], x[0])
        self.total.scatter_nd_add([[1], [1]], x)
        self.total.scatter_nd_sub([[3], [2]], x)
        self.calls.assign_add(1)
        return {"before": before, "calls": self.calls.read_value()}

    @tf.function(input_signature=[tf.TensorSpec([2, 3])])
    def nested(self, x):
        """One assignment is in a branch that the saved values alone would never take."""
        for row in x:
            if row[0] > 0:
                self.total.assign_add(tf.broadcast_to(row, [4, 3]))
        if self.calls > 1:
            self.seen.assign_add(x[0, 0])
        while self.calls.assign_add(1) % 3 != 1:
            self.seen.assign(self.seen * 0.75)
        chosen = tf.switch_case(self.calls % 2, [lambda: self.seen.assign_add(1.0) * 1, lambda: self.seen * 2])
        return {"total": self.total.read_value(), "chosen": chosen}

    @tf.function(input_signature=[tf.TensorSpec([2, 3])])
    def unsupported(self, x):
        tf.raw_ops.ResourceApplyGradientDescent(var=self.seen.handle, alpha=0.5, delta=x[0, 0])
        return x


def counting(name):
    def save(path):
        module = Counting()
        tf.saved_model.save(module, path, getattr(module, name))

    return save


def version_1(path, resource=False, text=False):
    """The table is in parts, the checkpoint has two shards and its own keys, and the first graph is for training."""
    builder = v1.saved_model.Builder(path)
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        x = v1.placeholder(tf.float32, [None, 3])
        parts = v1.fixed_size_partitioner(3)
        drawn = v1.random_uniform_initializer(seed=1)
        table = v1.get_variable("table", [200, 3], initializer=drawn, partitioner=parts, use_resource=resource)
        with tf.device("/cpu:1"):
            b = v1.get_variable("b", initializer=floats(1)(), use_resource=resource)
        y = tf.matmul(x, tf.convert_to_tensor(table)[::20], transpose_b=True) + b
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver({"table": table, "another_key": b}, sharded=True)
        signatures = {"predict": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder.add_meta_graph_and_variables(session, ["train"], saver=saver)
        builder.add_meta_graph(["serve"], signatures, saver=saver)
    builder.save(as_text=text)


def table_of(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64(keys), values), default)


def tables(path):
    """One is long enough to be bisected, and one is read in a loop."""
    module = tf.Module()
    module.short = table_of([5, -7, 2], np.float32([0.5, 2, 3]), -1.0)
    module.long = table_of(np.arange(100) * 37 % 101 - 2, np.arange(100), 1000)
    module.words = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["unused"], [1]), 0)

    @tf.function(input_signature=[tf.TensorSpec([None, 4], tf.int64)])
    def find(x):
        return tf.map_fn(module.short.lookup, x, fn_output_signature=tf.float32), module.long[x], module.long.size()

    tf.saved_model.save(module, path, find)


def table_of_version_1(path):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.int64, [None, 4])
        y = table_of([5, -7, 2], np.int32([1, 2, 3]), 0)[x]
        v1.saved_model.simple_save(session, path, {"x": x}, {"y": y}, v1.tables_initializer())


def categories(library):
    x = library.Input((4,), dtype="int64", name="x")
    adapted = library.layers.IntegerLookup(output_mode="count")
    adapted.adapt(np.int64([3, 3, 8, -2]))
    return library.Model(x, [adapted(x), library.layers.IntegerLookup(vocabulary=[4, 1, 7], num_oov_indices=2)(x)])


def network(library, name):
    layers = library.layers
    if name == "convolutional":
        x = layers.Input((8, 8, 3), name="x")
        y = layers.BatchNormalization(moving_mean_initializer="random_normal")(layers.Conv2D(4, 3)(x))
        return library.Model(x, layers.Dense(3, "softmax")(layers.Dropout(0.5)(layers.GlobalAveragePooling2D()(y))))
    if name == "stateful":
        x = layers.Input((4, 3), batch_size=2, name="x")
        return library.Model(x, layers.GRU(4, stateful=True)(x))
    x = layers.Input((None,), dtype="int32", name="x")
    y = layers.Embedding(5, 4, mask_zero=name == "masked")(x)
    if name == "masked":
        return library.Model(x, layers.GRU(3)(layers.LSTM(4, return_sequences=True, go_backwards=True)(y)))
    return library.Model(x, layers.Bidirectional(layers.LSTM(4, return_sequences=True))(y))


def saved_by_tensorflow(folder):
    """A session cannot run it, since the graph restores only copies of Keras 3's variables."""
    keras.utils.set_random_seed(0)
    model, x = network(keras, "convolutional"), floats(2, 8, 8, 3)()
    tf.saved_model.save(model, str(folder / "model"))
    return Case("model", [({"inputs": x}, {"output_0": model(x).numpy()})])


def keras_cases():
    yield "keras_3_saved_by_tensorflow", saved_by_tensorflow
    tokens = [{"x": integers(*shape, low=0, high=5)} for shape in [(2, 6), (3, 1)]]
    feeds = {"convolutional": [{"x": floats(2, 8, 8, 3)}], "stateful": [{"x": floats(2, 4, 3)}] * 3}
    for name in "convolutional", "stateful", "masked", "bidirectional":
        exported = lambda path, name=name: network(keras, name).export(path, verbose=False)  # noqa: E731
        saved = lambda path, name=name: network(tf_keras, name).save(path)  # noqa: E731
        yield f"keras_3_{name}", saved_case(exported, *feeds.get(name, tokens))
        yield f"keras_2_{name}", saved_case(saved, *feeds.get(name, tokens))


def cases():
    rows, ids = [{"x": floats(n, 3)} for n in (2, 5)], {"ids": integers(2, 3, low=0, high=5)}
    usual, several = layer(serving_default="affine", lookups="lookups"), layer(affine="affine", lookups="lookups")
    yield "saved_default_signature", saved_case(usual, *rows)
    yield "saved_named_signature", saved_case(usual, ids, key="lookups", signature="lookups")
    yield "saved_only_signature", saved_case(layer(own="affine"), *rows, key="own", path="model/saved_model.pb")
    yield "saved_one_output", saved_case(usual, *rows, outputs=["y"], shapes={"x": ["batch", 3]})
    yield "saved_several_signatures", saved_case(several, refusal='choose one of "affine", "lookups" with --signature')
    yield "saved_wrong_signature", saved_case(several, signature="a", refusal='"a"; the model has "affine", "lookups"')
    yield "saved_no_signature", saved_case(layer(), refusal="has no signature\n.*signatures=")

    moved = lambda model: shutil.move(model / "variables", model.parent / "moved")  # noqa: E731
    shard = "variables/variables.data-00000-of-00001"
    yield "saved_weights_moved", saved_case(usual, *rows, edit=moved, weights="moved")
    yield "saved_weights_missing", saved_case(usual, edit=moved, refusal=r"no checkpoint.*\n.*--weights or weights=")
    yield "saved_weights_wrong", saved_case(usual, weights="model/assets", refusal="there is no checkpoint at")
    lost = {"edit": lambda model: (model / shard).unlink(), "refusal": f'lacks its file "{shard}"'}
    yield "saved_shard_missing", saved_case(usual, **lost)
    short = {"edit": lambda model: (model / shard).write_bytes(bytes(8)), "refusal": "is truncated"}
    yield "saved_shard_truncated", saved_case(usual, **short)
    for name, part in ("index", "variables/variables.index"), ("shard", shard):
        yield f"saved_{name}_as_model", saved_case(usual, path=f"model/{part}", refusal="pass the folder")

    steps = [{"x": floats(2, 3)}] * 5
    yield "saved_state", saved_case(counting("straight"), *steps)
    yield "saved_state_in_regions", saved_case(counting("nested"), *steps)
    yield "saved_state_unsupported", saved_case(counting("unsupported"), refusal="ResourceApplyGradientDescent")
    yield "saved_version_1", saved_case(version_1, *rows, key="predict")
    yield "saved_version_1_text", saved_case(lambda path: version_1(path, True, True), *rows, key="predict")
    keys = [{"x": integers(n, 4, dtype=np.int64)} for n in (9, 1)]
    yield "saved_tables", saved_case(tables, *keys)
    yield "saved_tables_version_1", saved_case(table_of_version_1, *keys)
    yield "saved_tables_keras_3", saved_case(lambda path: categories(keras).export(path, verbose=False), *keys)
    yield "saved_tables_keras_2", saved_case(lambda path: categories(tf_keras).save(path), *keys)
    yield from keras_cases()
