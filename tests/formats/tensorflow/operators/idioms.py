"""What TensorFlow's Python functions expand to in real models, with sizes left open."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, integers, weights

SENTENCES = [{"n": 2, "t": 5}, {"n": 1, "t": 3}]
IMAGES = [{"n": 1, "h": 9, "w": 6}, {"n": 2, "h": 4, "w": 7}]


def encoder_layer(tokens, lengths):
    batch, length = tf.unstack(tf.shape(tokens))
    x = tf.nn.embedding_lookup(weights(9, 8), tokens) + tf.slice(weights(16, 8), [0, 0], [length, -1])
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    x = tf.nn.batch_normalization(x, mean, variance, weights(8), weights(8), 1e-12)
    q, k, v = (
        tf.transpose(tf.reshape(it, [batch, -1, 2, 4]), [0, 2, 1, 3])
        for it in tf.split(tf.tensordot(x, weights(8, 24) / 8, 1), 3, -1)
    )
    seen = tf.sequence_mask(lengths, length, tf.float32)[:, None, None] * tf.linalg.band_part(
        tf.ones([length, length]), -1, 0
    )
    scores = tf.matmul(q, k, transpose_b=True) * tf.math.rsqrt(tf.cast(tf.shape(k)[-1], tf.float32)) + (1 - seen) * -1e4
    y = tf.einsum("bhtw,hwo->bto", tf.nn.softmax(scores) @ v, weights(2, 4, 8))
    return (
        tf.nn.l2_normalize(tf.nn.gelu(y)[:, -1], -1),
        tf.gather(y, lengths - 1, batch_dims=1),
        tf.reduce_logsumexp(y, 1),
    )


def preprocess(pixels):
    x = tf.image.convert_image_dtype(pixels, tf.float32)
    return [
        tf.image.per_image_standardization(x),
        tf.image.resize_with_crop_or_pad(x, 6, 6),
        tf.image.resize_with_pad(x, 5, 5),
        tf.image.central_crop(x, 0.6),
        tf.image.rgb_to_grayscale(x),
        tf.image.flip_left_right(x),
        tf.image.sobel_edges(x),
    ]


def pyramid(x):
    small = tf.nn.max_pool2d(
        tf.nn.separable_conv2d(x, weights(3, 3, 3, 1), weights(1, 1, 3, 3), [1] * 4, "SAME", dilations=[2, 2]),
        2,
        2,
        "SAME",
    )
    merged = x + tf.image.resize(small, tf.shape(x)[1:3])
    rows, columns = tf.meshgrid(tf.range(tf.shape(x)[1]), tf.range(tf.shape(x)[2]), indexing="ij")
    centers = tf.cast(tf.stack([rows, columns], -1), tf.float32) + tf.sigmoid(merged[..., :2])
    return tf.reshape(centers, [tf.shape(x)[0], -1, 2]), tf.reshape(merged, tf.concat([tf.shape(x)[:1], [-1]], 0))


def postprocess(boxes, logits):
    scores, classes = tf.reduce_max(tf.nn.softmax(logits), -1), tf.argmax(logits, -1)
    likely = scores > 0.5
    boxes, scores, classes = (tf.boolean_mask(it, likely) for it in (boxes, scores, classes))
    best = tf.nn.top_k(scores, tf.minimum(tf.size(scores), 8)).indices
    kept = tf.gather(best, tf.image.non_max_suppression(tf.gather(boxes, best), tf.gather(scores, best), 5, 0.3))
    return tf.pad(tf.gather(boxes, kept), [[0, 5 - tf.shape(kept)[0]], [0, 0]]), tf.gather(classes, kept)


def cases():
    yield (
        "encoder_layer",
        graph_case(encoder_layer, integers("n", "t", low=0, high=9), integers("n", low=1, high=4), sizes=SENTENCES),
    )
    yield (
        "preprocess",
        graph_case(preprocess, integers("n", "h", "w", 3, low=0, high=256, dtype=np.uint8), sizes=IMAGES),
    )
    yield "pyramid", graph_case(pyramid, floats("n", "h", "w", 3), sizes=IMAGES)
    yield (
        "postprocess",
        graph_case(postprocess, floats("n", 4, low=0, high=1), floats("n", 3), sizes=[{"n": 20}, {"n": 1}]),
    )
