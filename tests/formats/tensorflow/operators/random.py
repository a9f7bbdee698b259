"""Random numbers. Those with seeds are TensorFlow's own, so they can be compared."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case

ops = tf.raw_ops

SEEDS = {"seed": 7, "seed2": -11}


def cases():
    for dtype in (tf.float32, tf.float64, tf.float16):

        def seeded(dtype=dtype):
            return [
                op(shape=[3, 7], dtype=dtype, **SEEDS)
                for op in (ops.RandomUniform, ops.RandomStandardNormal, ops.TruncatedNormal)
            ]

        yield f"seeded_{dtype.name}", graph_case(seeded)
    yield (
        "seeded_integers",
        graph_case(
            lambda: [
                ops.RandomUniformInt(shape=[9], minval=it(-5), maxval=it(1000), **SEEDS) for it in (np.int32, np.int64)
            ]
        ),
    )

    def first_versions(seed):
        drawn = [
            op(shape=[5], seed=seed)
            for op in (
                ops.StatelessRandomUniform,
                ops.StatelessRandomNormal,
                ops.StatelessTruncatedNormal,
                ops.StatelessRandomUniformFullInt,
            )
        ]
        return drawn, ops.StatelessRandomUniformInt(shape=[5], seed=seed, minval=3, maxval=90)

    yield "stateless", graph_case(first_versions, np.int32([-3, 8]))

    def second_versions(seed):
        key, counter = ops.StatelessRandomGetKeyCounter(seed=seed)
        stream = {"shape": [5], "key": key, "counter": counter, "alg": ops.StatelessRandomGetAlg()}
        drawn = [
            op(**stream)
            for op in (ops.StatelessRandomUniformV2, ops.StatelessRandomNormalV2, ops.StatelessTruncatedNormalV2)
        ]
        whole = (
            ops.StatelessRandomUniformFullIntV2(**stream, dtype=tf.int32),
            ops.StatelessRandomUniformIntV2(**stream, minval=3, maxval=90),
        )
        return drawn, whole, ops.StatelessRandomGetKeyCounterAlg(seed=seed)

    yield "stateless_v2", graph_case(second_versions, np.int64([1 << 40, 5]))
    yield (
        "dropout",
        graph_case(
            lambda x, seed: tf.nn.experimental.stateless_dropout(x, 0.4, seed),
            floats("n", 5),
            np.int32([1, 2]),
            sizes=[{"n": 1}, {"n": 3}],
        ),
    )

    # These are compared by what any right draw has, with many deviations to spare.
    def unseeded():
        first, second = tf.random.uniform([4000]), tf.random.uniform([4000])
        return tf.round(tf.reduce_mean(first) * 4), tf.round(tf.reduce_mean(first * second) * 12)

    def in_a_loop():
        draws = tf.map_fn(
            lambda _: tf.random.uniform([], dtype=tf.float64, seed=5), tf.range(6), fn_output_signature=tf.float64
        )
        return tf.size(tf.unique(draws).y)

    yield "in_a_loop", graph_case(in_a_loop)
    yield "unseeded", graph_case(unseeded)
    yield (
        "classes",
        graph_case(
            lambda logits: tf.round(tf.reduce_mean(tf.one_hot(tf.random.categorical(logits, 4000, seed=3), 3), 1) * 4),
            np.float32([[0, -np.inf, np.log(3)], [5, 5, 5 + np.log(2)]]),
        ),
    )
    yield "shuffle", graph_case(lambda x: [tf.sort(y := tf.random.shuffle(x)), tf.reduce_all(y == x)], np.arange(30))
