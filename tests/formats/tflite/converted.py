"""Models that go through TensorFlow's converter, as a user's do."""

import contextlib
import io
import tempfile
import zlib

import numpy as np

from tests.formats.case import Case
from tests.formats.tflite.oracle import FILE, REFERENCE, load, operators_in, run_all

OPEN_SIZES = (2, 1, 3)


def tensorflow():
    """It takes long to import, and the other cases do without it."""
    import tensorflow

    return tensorflow


def layers_of(keras, seed):
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    return keras.layers


def image_network():
    keras = tensorflow().keras
    layers = layers_of(keras, 1)
    image = keras.Input((12, 12, 3))
    x = layers.Conv2D(8, 3, 2, activation="swish", bias_initializer="normal")(layers.ZeroPadding2D()(image))
    y = layers.ReLU(6)(layers.DepthwiseConv2D(3, padding="same", dilation_rate=2)(x))
    gate = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = layers.LeakyReLU()(x + y * gate)
    up = layers.Conv2DTranspose(16, 3, 2, "same", activation="tanh")(layers.MaxPooling2D()(x))
    x = layers.Concatenate()([up, layers.UpSampling2D(interpolation="bilinear")(layers.AveragePooling2D(2)(x))])
    return keras.Model(image, [x, layers.Dense(5, "softmax")(layers.Flatten()(x))])


def transformer():
    keras = tensorflow().keras
    layers = layers_of(keras, 2)
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(10, 8)(tokens)
    x = layers.LayerNormalization()(x + layers.Attention()([x, x], use_causal_mask=True))
    return keras.Model(tokens, layers.Dense(3, "gelu")(x))


def looping_network():
    """Keras 3 writes its recurrent layers as loops."""
    keras = tensorflow().keras
    layers = layers_of(keras, 3)
    x = keras.Input((5, 4), batch_size=2)
    return keras.Model(x, layers.GRU(3)(layers.Bidirectional(layers.LSTM(4, return_sequences=True))(x)))


def fused_lstm():
    import tf_keras

    layers = layers_of(tf_keras, 4)
    x = tf_keras.Input((5, 4), batch_size=2)
    return tf_keras.Model(x, layers.Dense(3)(layers.LSTM(8, return_sequences=True)(x)))


def module_of(**functions):
    """Each is a function of the module and one float input, and then the shape of that."""
    tf = tensorflow()
    module = tf.Module()

    def traced(function, shape):
        return tf.function(lambda x: function(module, x)).get_concrete_function(tf.TensorSpec(shape, name="x"))

    module.total, module.calls = tf.Variable([1.0, -2.0, 3.0], name="total"), tf.Variable(0, name="calls")
    module.signatures_to_save = {key: traced(function, shape) for key, (function, shape) in functions.items()}
    return module


def spectrogram(_, signal):
    tf = tensorflow()
    return tf.math.log(tf.abs(tf.signal.stft(signal, 12, 4, 16)) + 0.1)


def accumulate(module, x):
    module.calls.assign_add(1)
    return {"total": module.total.assign_add(x), "calls": module.calls.read_value()}


def halve_until_small(module, x):
    tf = tensorflow()
    steps, x = tf.while_loop(lambda _, x: tf.reduce_max(tf.abs(x)) > 0.1, lambda i, x: (i + 1, x / 2), (0, x))
    return {"steps": steps, "x": tf.cond(steps > 4, lambda: tf.sin(x), lambda: x * module.total)}


def two_signatures():
    return module_of(accumulate=(accumulate, [3]), halve=(halve_until_small, [None, 3]))


def draw(random, ports, run):
    def array(port):
        shape = [OPEN_SIZES[run] + axis if size < 0 else size for axis, size in enumerate(port["shape_signature"])]
        if port["dtype"] == np.float32:
            return np.float32(np.round(random.uniform(-2, 2, shape) * 64) / 64)
        limits = np.iinfo(port["dtype"])
        return random.integers(*((limits.min, limits.max) if limits.bits < 32 else (0, 10)), shape, port["dtype"])

    return {name: array(port) for name, port in ports.items()}


def converted(model, quantization, random):
    tf = tensorflow()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        if hasattr(model, "signatures_to_save"):
            tf.saved_model.save(model, folder, model.signatures_to_save)
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        else:
            converter = tf.lite.TFLiteConverter.from_keras_model(model)
        converter.exclude_conversion_metadata = True
        if quantization == "flex":
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        elif quantization == "float16":
            converter.optimizations, converter.target_spec.supported_types = [tf.lite.Optimize.DEFAULT], [tf.float16]
        elif quantization:
            shape = [size or 1 for size in model.inputs[0].shape]
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([np.float32(random.uniform(-2, 2, shape))] for _ in range(9))
            converter.inference_input_type = converter.inference_output_type = getattr(tf, quantization)
        if quantization == "int16":
            converter.target_spec.supported_ops = [
                tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
            ]
        return converter.convert()


def case(name, build, quantization=None, signature=None, refusal=None):
    def make(folder):
        random = np.random.default_rng(zlib.crc32(name.encode()))
        content = converted(build(), quantization, random)
        (folder / FILE).write_bytes(content)
        if refusal:
            return Case(FILE, [], refusal=refusal)
        interpreter = load(content, REFERENCE)
        ports = {port["name"]: port for port in interpreter.get_input_details()}
        if signature:
            ports = interpreter.get_signature_runner(signature).get_input_details()
        runs = run_all(content, [draw(random, ports, run) for run in range(3)], signature=signature)
        # The other signatures' operators are in the file, but do not run.
        operators = [] if signature else operators_in(content)
        return Case(FILE, runs, operators, {"signature": signature} if signature else {})

    return f"converted_{name}", make


def determinant():
    return module_of(run=(lambda _, x: tensorflow().linalg.det(x), [2, 2]))


def cases():
    for quantization in (None, "float16", "uint8", "int8", "int16"):
        yield case(f"image_{quantization or 'float32'}", image_network, quantization)
    yield case("transformer", transformer)
    yield case("loops", looping_network)
    yield case("lstm", fused_lstm)
    yield case("lstm_int8", fused_lstm, "int8")
    yield case("spectrogram", lambda: module_of(run=(spectrogram, [2, 40])))
    yield case("signature_with_state", two_signatures, signature="accumulate")
    yield case("signature_with_loop", two_signatures, signature="halve")
    yield case("flex", determinant, "flex", refusal=r"\(FlexMatrixDeterminant\): .* compile the SavedModel")
