"""Layers that take no notice of time."""

import functools

import keras
import numpy as np
import tensorflow as tf
from keras.src.applications import convnext, inception_resnet_v2

from tests.formats.keras.saving import BOTH, H5, KERAS, NEW, OLD, OLD_KERAS, Input, case, each

FIRST = {"data_format": "channels_first"}


@case((None, 5))
def dense(k, layers, x):
    return each(
        x,
        layers.Dense(4, "relu"),
        layers.Dense(3, use_bias=False),
        layers.Dense(3, layers.LeakyReLU(0.1)),
        layers.EinsumDense("abc,cde->abde", (None, 2, 3), "tanh", bias_axes="d"),
        layers.EinsumDense("...c,cd->...d", 3),
    )


@case((5,), Input((3,), 7, "int32"), flavours=[KERAS, H5])
def newer_products(k, layers, x, ids):
    tied, untied = (
        layers.ReversibleEmbedding(7, 5),
        layers.ReversibleEmbedding(7, 5, tie_weights=False, logit_soft_cap=1.5),
    )
    outputs = [*each(x, layers.TernaryDense(4), layers.TernaryDense(3, threshold=0.4)), layers.Dense(2)(ids)]
    return outputs + [layers.Identity()(layer(layer(ids), reverse=True)) for layer in (tied, untied)]


@case((5,), flavours=NEW)
def low_rank_adaptation(k, layers, x):
    return layers.Dense(4, lora_rank=2)(x)


@case(Input((None,), 9), Input((2, 3), 9, "int64"))
def embedding(k, layers, floats, integers):
    return [layers.Embedding(9, 4)(floats), layers.Embedding(9, 2)(integers)]


@case((3, 6))
def named_activations(k, layers, x):
    names = [name for name in dir(k.activations) if name.islower() and not name.startswith("_")]
    return [
        layers.Activation(name)(x) for name in names if name not in ("get", "serialize", "deserialize", "threshold")
    ]


@case((3, 6), flavours=[KERAS, OLD_KERAS, *OLD])
def tensorflow_functions_as_activations(k, layers, x):
    return [
        layers.Activation(function)(x)
        for function in (tf.nn.relu, tf.nn.relu6, tf.nn.softmax, tf.nn.leaky_relu, tf.nn.swish)
    ]


@case((3, 4, 2))
def activation_layers(k, layers, x):
    outputs = each(
        x,
        layers.ReLU(),
        layers.ReLU(2.5),
        layers.ReLU(None, 0.2),
        layers.ReLU(2, 0.1, 0.5),
        layers.ReLU(threshold=1),
        layers.LeakyReLU(),
    )
    outputs += each(
        x,
        layers.ELU(0.7),
        layers.PReLU(),
        layers.PReLU(shared_axes=[1, 2]),
        layers.Softmax(),
        layers.Softmax(1),
        layers.Softmax([1, 3]),
    )
    return outputs if k is keras else [*outputs, layers.ThresholdedReLU(0.6)(x)]


@case((4, 3), (4, 4, 3), (2, 2, 2, 3))
def noise(k, layers, x, image, volume):
    random = (
        layers.Dropout(0.5),
        layers.AlphaDropout(0.5),
        layers.GaussianDropout(0.5),
        layers.GaussianNoise(1),
        layers.SpatialDropout1D(0.5),
    )
    outputs = each(x, *random, layers.ActivityRegularization(0.1), layers.Identity())
    return [*outputs, layers.SpatialDropout2D(0.5)(image), layers.SpatialDropout3D(0.5)(volume)]


@case((None, 4), flavours=NEW)
def convolutions_1d(k, layers, x):
    return each(
        x,
        layers.Conv1D(3, 2, padding="causal", dilation_rate=2, activation="relu"),
        layers.Conv1D(2, 3, 2, "same"),
        layers.DepthwiseConv1D(3, 2, "same", 2),
        layers.SeparableConv1D(3, 2, depth_multiplier=2, dilation_rate=2),
        layers.Conv1DTranspose(3, 3, 2, "same"),
        layers.Conv1DTranspose(2, 2, 3),
    )


@case((None, None, 4), flavours=[H5])
def convolutions_of_open_size(k, layers, x):
    return each(
        x,
        layers.Conv2D(3, (3, 2), 2, "same"),
        layers.DepthwiseConv2D(3, 2, "same"),
        layers.Conv2DTranspose(2, 3, 2, "same"),
    )


@case((7, 8, 4))
def convolutions_2d(k, layers, x):
    return each(
        x,
        layers.Conv2D(3, (2, 3), (2, 1), use_bias=False, activation="softmax"),
        layers.Conv2D(6, 3, padding="same", dilation_rate=(2, 1), groups=2),
        layers.DepthwiseConv2D(2, padding="same", depth_multiplier=2, dilation_rate=2),
        layers.SeparableConv2D(5, 3, 2, "same", depth_multiplier=2, activation="elu"),
        layers.Conv2DTranspose(2, (4, 3), 2, "same"),
        layers.Conv2DTranspose(2, 3, (3, 2), output_padding=(2, 1)),
        layers.Conv2DTranspose(2, 3, 2, "same", output_padding=0),
        layers.Conv2DTranspose(2, 2, dilation_rate=2),
    )


@case((4, 5, 3, 2), flavours=OLD)
def volumes(k, layers, x):
    outputs = each(
        x,
        layers.Conv3D(3, (2, 3, 1), (1, 2, 1), "same"),
        layers.Conv3DTranspose(2, 2, (2, 1, 2)),
        layers.UpSampling3D((1, 2, 3)),
    )
    outputs += each(
        x, layers.MaxPooling3D(2, padding="same"), layers.AveragePooling3D((2, 3, 1), 1), layers.GlobalMaxPooling3D()
    )
    return outputs + each(
        x, layers.GlobalAveragePooling3D(), layers.Cropping3D(((1, 0), (0, 2), (1, 1))), layers.ZeroPadding3D((1, 0, 2))
    )


@case((6, 2), (5, 4, 2), flavours=OLD)
def locally_connected(k, layers, x, image):
    return [
        layers.LocallyConnected1D(3, 2, 2, activation=layers.PReLU())(x),
        layers.LocallyConnected2D(2, (2, 3), (2, 1))(image),
    ]


@case((4, 6, 7), (3, 6), flavours=NEW)
def channels_first(k, layers, x, row):
    return each(
        x,
        layers.Conv2D(3, 3, 2, "same", activation="softmax", **FIRST),
        layers.DepthwiseConv2D(2, **FIRST),
        layers.SeparableConv2D(2, 2, **FIRST),
        layers.MaxPooling2D(**FIRST),
        layers.AveragePooling2D(3, 2, "same", **FIRST),
        layers.GlobalAveragePooling2D(keepdims=True, **FIRST),
        layers.GlobalMaxPooling2D(**FIRST),
        layers.ZeroPadding2D(((1, 0), (2, 3)), **FIRST),
        layers.Cropping2D((1, 2), **FIRST),
        layers.UpSampling2D(interpolation="bilinear", **FIRST),
        layers.Flatten(**FIRST),
        layers.BatchNormalization(1),
        layers.GroupNormalization(2, 1),
        layers.Resizing(3, 9, **FIRST),
        layers.CenterCrop(3, 4, **FIRST),
        layers.AdaptiveMaxPooling2D((4, 3), **FIRST),
    ) + each(row, layers.Conv1D(2, 3, padding="causal", **FIRST), layers.GlobalAveragePooling1D(**FIRST))


@case((None, 3), (7, None, 2))
def pooling(k, layers, x, image):
    outputs = each(
        x, layers.MaxPooling1D(), layers.AveragePooling1D(3, 2, "same"), layers.GlobalMaxPooling1D(keepdims=True)
    )
    outputs += each(
        image,
        layers.MaxPooling2D(3, 2, "same"),
        layers.AveragePooling2D((2, 3), padding="same"),
        layers.AveragePooling2D(2),
    )
    return [
        *outputs,
        layers.GlobalAveragePooling1D()(x),
        *each(image, layers.GlobalAveragePooling2D(), layers.GlobalMaxPooling2D()),
    ]


@case((7, 2), (7, 5, 2), (5, 4, 3, 2), flavours=NEW)
def adaptive_pooling(k, layers, *images):
    sizes = 3, (4, 2), (2, 2, 2)
    return [
        getattr(layers, f"Adaptive{kind}Pooling{rank + 1}D")(sizes[rank])(images[rank])
        for kind in ("Average", "Max")
        for rank in range(3)
    ]


@case((3, 5, 4))
def normalization(k, layers, x):
    return each(
        x,
        layers.BatchNormalization(),
        layers.BatchNormalization(2, epsilon=0.1, scale=False),
        layers.BatchNormalization(center=False, renorm=True),
        layers.LayerNormalization(),
        layers.LayerNormalization([1, 3], epsilon=0.2, center=False),
        layers.GroupNormalization(2),
        layers.GroupNormalization(-1, scale=False),
        layers.UnitNormalization([1, 2]),
    )


@case((3, 4), flavours=[KERAS, H5])
def newer_normalization(k, layers, x):
    spectral = layers.SpectralNormalization(layers.Dense(3))
    return each(
        x,
        layers.RMSNormalization(),
        layers.RMSNormalization([1, 2], 0.1),
        layers.LayerNormalization(rms_scaling=True),
        spectral,
    )


@case((3, 2, 4), flavours=OLD)
def normalization_along_two_axes(k, layers, x):
    return layers.BatchNormalization([1, 3])(x)


@case((2, 3), flavours=NEW)
def layers_of_applications(k, layers, x):
    scaled = convnext.StochasticDepth(0.3)(convnext.LayerScale(0.1, 3)(x))
    return inception_resnet_v2.CustomScaleLayer(0.2)([x, scaled])


@case((3, 4), (3, 4), (4,), (1, 4))
def merging(k, layers, a, b, vector, row):
    outputs = each(
        [a, b, vector], layers.Add(), layers.Multiply(), layers.Average(), layers.Maximum(), layers.Minimum()
    )
    outputs += [
        layers.Subtract()([a, row]),
        layers.Concatenate()([a, b]),
        layers.Concatenate(1)([a, row, b]),
        layers.Dot(-1)([a, b]),
    ]
    return [
        *outputs,
        layers.Dot(1, normalize=True)([a, b]),
        layers.Dot((2, 1))([a, vector]),
        layers.Dot(1)([vector, vector]),
    ]


@case((None, 4), (5, None, 2), (3,))
def reshaping(k, layers, x, image, vector):
    outputs = each(
        x,
        layers.Reshape((-1, 2, 1)),
        layers.Cropping1D((1, 2)),
        layers.ZeroPadding1D((0, 3)),
        layers.UpSampling1D(3),
        layers.Flatten(),
    )
    outputs += each(image, layers.Permute((3, 1, 2)), layers.Cropping2D(((0, 1), (2, 1))), layers.ZeroPadding2D((1, 2)))
    return [
        *outputs,
        *each(image, layers.UpSampling2D((2, 3)), layers.UpSampling2D(interpolation="bilinear")),
        layers.RepeatVector(2)(vector),
    ]


@case((7, 10, 2))
def resizing(k, layers, x):
    methods = ["bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"]
    outputs = [
        layers.Resizing(4, 13, method)(x)
        for method in methods + ([] if k is keras else ["area", "gaussian", "mitchellcubic"])
    ]
    outputs += each(
        x,
        layers.Resizing(5, 4, crop_to_aspect_ratio=True),
        layers.CenterCrop(4, 5),
        layers.CenterCrop(8, 6),
        layers.RandomCrop(5, 5),
    )
    return [*outputs, layers.UpSampling2D(interpolation="bicubic")(x)]


@case((None, None, 2), Input((5, 6, 3), 256, "uint8"), flavours=NEW)
def newer_resizing(k, layers, x, pixels):
    padded = layers.Resizing(5, 9, pad_to_aspect_ratio=True, fill_value=3)
    outputs = each(
        x, layers.Resizing(3, 4, antialias=True), padded, layers.CenterCrop(3, 4), layers.AutoContrast((-1, 1))
    )
    return outputs + each(pixels, layers.Resizing(3, 4, "nearest"), layers.Rescaling(1 / 255))


@case((4, 4, 3))
def augmentation(k, layers, x):
    factors = ["RandomBrightness", "RandomContrast", "RandomRotation", "RandomZoom"]
    outputs = each(x, layers.RandomFlip(), layers.RandomTranslation(0.2, 0.2))
    if k is not keras:
        return outputs + [getattr(layers, name)(0.2)(x) for name in [*factors, "RandomHeight", "RandomWidth"]]
    factors += ["RandomColorDegeneration", "RandomHue", "RandomSaturation", "RandomSharpness", "RandomShear"]
    plain = ["AugMix", "CutMix", "MixUp", "Mosaic", "RandAugment", "RandomColorJitter", "RandomErasing"]
    plain += ["RandomElasticTransform", "RandomGaussianBlur", "RandomGrayscale", "RandomInvert", "RandomPerspective"]
    outputs += [getattr(layers, name)(0.2)(x) for name in factors] + [getattr(layers, name)()(x) for name in plain]
    return outputs + each(x, layers.RandomPosterization(3), layers.Solarization())


@case((2, 3))
def scaling(k, layers, x):
    return each(
        x,
        layers.Rescaling(0.3, -1),
        layers.Rescaling([1, 2, 3], [0.5, 0, 1]),
        layers.Normalization(),
        layers.Normalization(None, invert=True),
        layers.Normalization((1, 2)),
        layers.Normalization(mean=[1, 2, 3], variance=[0.5, 0, 2]),
        layers.Normalization(1, mean=0.5, variance=2),
    )


@case((3,), flavours=NEW)
def pipeline(k, layers, x):
    return layers.Pipeline([layers.Rescaling(np.array([1.0, 2, 3])), layers.Normalization()])(x)


@case(Input((4,), 5, "int32"), Input((1,), 5), (4,), flavours=BOTH)
def categories(k, layers, ids, one, x):
    outputs = [layers.CategoryEncoding(5, mode)(ids) for mode in ("multi_hot", "count")] + [
        layers.CategoryEncoding(6, "one_hot")(one)
    ]
    return [*outputs, layers.Discretization([-1, 0.5, 2])(x), layers.Discretization([1, 2], output_mode="one_hot")(one)]


@case(Input((6,), 9, "int64"), Input((1,), 9, "int64"))
def integer_lookups(k, layers, ids, one):
    lookup = functools.partial(layers.IntegerLookup, vocabulary=[4, 1, 7])
    return [
        *each(ids, lookup(), lookup(mask_token=2, num_oov_indices=3), lookup(invert=True, mask_token=2)),
        *each(ids, lookup(vocabulary=[0, -1, 5, 3], mask_token=0), lookup(output_mode="count", mask_token=2)),
        lookup(output_mode="multi_hot", max_tokens=6, pad_to_max_tokens=True)(ids),
        lookup(vocabulary=list(range(8, -1, -1)), num_oov_indices=0, output_mode="one_hot")(one),
    ]


@case(Input((6,), 9, "int64"), flavours=[KERAS, OLD_KERAS])
def adapted_lookup(k, layers, ids):
    lookup = layers.IntegerLookup(mask_token=0)
    lookup.adapt([3, 3, 8, 5, 5, 5])
    return layers.Embedding(5, 2)(lookup(ids))


@case((40, 2), (70,), flavours=NEW)
def spectrograms(k, layers, x, signal):
    outputs = [
        layers.STFTSpectrogram(mode, 8, window=None)(x)
        for mode in ("log", "magnitude", "psd", "real", "imag", "angle", "stft")
    ]
    outputs.append(layers.STFTSpectrogram("magnitude", 6, 5, 16, None, padding="same", expand_dims=True)(x))
    outputs.append(layers.MelSpectrogram(32, 8, num_mel_bins=5, top_db=12, ref_power=2)(signal))
    return [*outputs, layers.MelSpectrogram(32, 5, 21, "hamming", 8000, 4, power_to_db=False, mag_exp=1)(signal)]
