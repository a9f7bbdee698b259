"""Fourier transforms, complex numbers and the front end of speech models."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case

ops = tf.raw_ops


def parts(*numbers):
    return [(tf.math.real(z), tf.math.imag(z)) for z in tf.nest.flatten(numbers)]


def complex_case(function, *shape, **settings):
    return graph_case(lambda x, y: parts(function(tf.complex(x, y))), floats(*shape), floats(*shape), **settings)


def cases():
    yield (
        "complex_to_real",
        graph_case(
            lambda x, y: [tf.abs(z := tf.complex(x, y)), tf.math.angle(z), tf.cast(z, tf.float32)],
            floats(3, 1),
            floats(4),
        ),
    )
    yield (
        "complex_arithmetic",
        complex_case(
            lambda z: [
                z + z[0],
                z - 1j,
                z * tf.math.conj(z[::-1]),
                z / [1 + 2j, 3, -1j],
                -z,
                tf.exp(z),
                tf.square(z),
                tf.cast(tf.math.imag(z), tf.complex128),
                tf.matmul(z, z, adjoint_b=True),
            ],
            2,
            3,
        ),
    )
    yield (
        "complex_views",
        complex_case(
            lambda z: [
                tf.reshape(z, [tf.shape(z)[0], -1, 1]),
                tf.transpose(z),
                tf.transpose(z, conjugate=True),
                tf.pad(z, [[1, 0], [0, 2]]),
                tf.concat([z, z * z], -1),
                tf.stack([z, -z]),
                tf.split(z, 2, 1),
                tf.gather(z, [3, 0], axis=1),
                tf.reduce_sum(z, 0),
                tf.where(tf.math.real(z) > 0, z, 2j),
                tf.identity(z)[:, None],
            ],
            "n",
            4,
            sizes=[{"n": 2}, {"n": 3}],
        ),
    )
    yield "complex_unsupported", complex_case(tf.tanh, 3, refusal="complex")
    yield "complex_output", graph_case(tf.signal.rfft, floats(4), refusal="is complex")
    yield (
        "complex_carried",
        complex_case(
            lambda z: tf.while_loop(lambda z: tf.abs(z) < 9, lambda z: [z * 2 + 1], [z]), refusal="cannot pass complex"
        ),
    )
    transforms = [ops.FFT, ops.IFFT, ops.FFT2D, ops.IFFT2D, ops.FFT3D, ops.IFFT3D]
    yield "transforms", complex_case(lambda z: [op(input=z) for op in transforms], 2, 3, 5)
    yield (
        "real_transforms",
        graph_case(
            lambda x: parts(
                tf.signal.rfft(x),
                tf.signal.rfft(x, [4]),
                tf.signal.rfft(x, [9]),
                tf.signal.rfft2d(x, [2, 5]),
                tf.signal.rfft3d(x),
            ),
            floats(2, 3, 6),
        ),
    )
    yield (
        "inverse_real_transforms",
        graph_case(
            lambda x: [
                tf.signal.irfft(z := tf.signal.rfft(x)),
                tf.signal.irfft(z, [5]),
                tf.signal.irfft2d(tf.signal.rfft2d(x), [3, 4]),
                tf.signal.irfft3d(tf.signal.rfft3d(x)),
            ],
            floats(2, 3, 6),
        ),
    )

    def log_mel(x):
        spectra = tf.signal.stft(x, 24, 10, 32)
        mel = tf.tensordot(tf.abs(spectra), tf.signal.linear_to_mel_weight_matrix(6, 17, 8000, 100, 3800), 1)
        return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-3)), tf.signal.inverse_stft(
            spectra, 24, 10, 32
        )

    yield "log_mel", graph_case(log_mel, floats(1, "t"), sizes=[{"t": 64}, {"t": 47}])

    def front_end(x, rate):
        power = ops.AudioSpectrogram(input=x, window_size=100, stride=40, magnitude_squared=True)
        few = {
            "lower_frequency_limit": 300,
            "upper_frequency_limit": 3000,
            "filterbank_channel_count": 8,
            "dct_coefficient_count": 5,
        }
        return (
            ops.AudioSpectrogram(input=x, window_size=16, stride=70),
            ops.Mfcc(spectrogram=power, sample_rate=rate),
            ops.Mfcc(spectrogram=power, sample_rate=8000, **few),
        )

    yield "front_end", graph_case(front_end, floats("t", 2), np.int32(16000), sizes=[{"t": 150}, {"t": 100}])
