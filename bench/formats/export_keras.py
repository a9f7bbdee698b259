"""Saves the named networks as .keras, as a SavedModel and as TFLite."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from bench.formats.suite import KERAS, NETWORKS, Network
from bench.oracle import Sample

WORDS = 20000
TEXT_LENGTH = 200


def images(batch: int) -> NDArray[Any]:
    """Coarse blocks under noise: noise alone would leave every image with the same mean features."""
    blocks = np.random.uniform(0, 192, (batch, 7, 7, 3)).repeat(32, axis=1).repeat(32, axis=2)
    return (blocks + np.random.uniform(0, 63, blocks.shape)).astype(np.float32)


def sentences(batch: int) -> NDArray[Any]:
    return np.random.randint(WORDS, size=(batch, TEXT_LENGTH), dtype=np.int32)


def calibrated(application: Callable[..., keras.Model]) -> keras.Model:
    """Untrained, but its batch norms have seen some data, which keeps the signal alive down to the last layer."""
    model = application(weights=None, input_shape=(224, 224, 3), classifier_activation=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(np.random.uniform(0.5, 1.0, layer.gamma.shape))
            layer.beta.assign(np.random.uniform(-0.1, 0.5, layer.beta.shape))
    model(images(4), training=True)
    return model


def bidirectional_lstm() -> keras.Model:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((TEXT_LENGTH,), dtype="int32"),
            layers.Embedding(WORDS, 128, embeddings_initializer=keras.initializers.RandomNormal(stddev=1)),
            layers.Bidirectional(layers.LSTM(128, return_sequences=True)),
            layers.Bidirectional(layers.LSTM(128)),
            layers.Dense(10),
        ]
    )


SOURCES: dict[str, tuple[Callable[[], keras.Model], Callable[[int], NDArray[Any]]]] = {
    "keras_mobilenetv3": (partial(calibrated, keras.applications.MobileNetV3Large), images),
    "keras_efficientnet": (partial(calibrated, keras.applications.EfficientNetB0), images),
    "keras_densenet": (partial(calibrated, keras.applications.DenseNet121), images),
    "keras_bilstm": (bidirectional_lstm, sentences),
}


def export(network: Network) -> None:
    keras.utils.set_random_seed(0)
    build, sample = SOURCES[network.name]
    model, inputs = build(), [sample(1), sample(1)]
    model.save(network.file("keras"))
    # TFLite's converter takes a recurrent layer only with a fixed batch.
    signature = [tf.TensorSpec(inputs[0].shape, inputs[0].dtype, "x")]
    model.export(network.file("savedmodel"), input_signature=signature, verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(network.file("savedmodel")), ["serving_default"])
    network.file("tflite").write_bytes(converter.convert())
    network.save_samples(KERAS, [Sample({"x": x}, {"output": model(x).numpy()}) for x in inputs])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        export(NETWORKS[name])
