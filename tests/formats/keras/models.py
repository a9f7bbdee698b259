"""How models are put together, and their types."""

from tests.formats.keras.saving import FLAVOURS, H5, KERAS, NEW, OLD, OLD_KERAS, Input, case, tokens


@case((6, 6, 2), flavours=FLAVOURS)
def sequential(k, layers, x):
    return k.Sequential(
        [
            x,
            layers.Conv2D(3, 3),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.Flatten(),
            layers.Dense(4, "softmax"),
        ]
    )


@case(Input((5,), 7, padded=True), flavours=FLAVOURS)
def sequential_built_late(k, layers, _):
    model = k.Sequential([layers.Embedding(7, 3, mask_zero=True), layers.LSTM(2), layers.Dense(2)])
    model.build((None, 5))
    return model


@case((3,), flavours=FLAVOURS)
def nested_and_frozen(k, layers, x):
    innermost = k.Input((3,))
    frozen = k.Model(innermost, layers.BatchNormalization()(layers.Dense(3)(layers.BatchNormalization()(innermost))))
    inner = k.Input((3,))
    y = layers.Dense(3)(frozen(layers.Dense(3, trainable=False)(layers.BatchNormalization()(inner))))
    base = k.Model(inner, [y, layers.BatchNormalization()(y)])
    frozen.trainable = False
    frozen.layers[2].trainable = True
    return layers.Dense(2)(layers.Concatenate()(list(base(x, training=False))))


@case((4, 3), flavours=[H5, OLD_KERAS])
def layers_within_layers(k, layers, x):
    x = layers.TimeDistributed(k.Sequential([layers.BatchNormalization(), layers.Dense(3)]))(
        layers.MultiHeadAttention(2, 2)(x, x)
    )
    x = layers.Bidirectional(layers.GRU(2, return_sequences=True))(layers.Normalization()(x))
    return layers.RNN([layers.SimpleRNNCell(2), layers.SimpleRNNCell(2)])(x)


@case((3,), (3,), flavours=FLAVOURS)
def shared_layers(k, layers, a, b):
    shared = layers.Dense(3)
    tower = k.Sequential([k.Input((3,)), layers.Dense(3), shared, layers.Dense(3)])
    inner = k.Input((3,))
    twice = k.Model(inner, layers.Dense(3)(inner))
    return {"towers": layers.Subtract()([tower(shared(a)), tower(b)]), "chain": twice(twice(shared(b)))}


@case((3,), flavours=[KERAS, OLD_KERAS])
def equal_names_in_different_models(k, layers, x):
    for _ in range(2):
        x = k.Sequential([k.Input((3,)), layers.Dense(3, name="first"), layers.Dense(3, name="second")])(x)
    return x


@case((2,), (3,), flavours=FLAVOURS)
def dictionaries(k, layers, a, b):
    ports = {"right": k.Input((2,)), "left": k.Input((3,))}
    inner = k.Model(ports, {"z": layers.Dense(2)(ports["left"]), "y": layers.Dense(4)(ports["right"])})
    results = inner({"left": b, "right": a})
    return k.Model({"x1": b, "x0": a}, {"second": results["y"], "first": layers.ReLU()(results["z"])})


@case((5, 5, 2), tokens(4))
def mixed_float16(k, layers, image, ids):
    policy = {"dtype": "mixed_float16"}
    y = layers.GlobalAveragePooling2D(**policy)(
        layers.BatchNormalization(**policy)(layers.Conv2D(3, 2, **policy)(image))
    )
    x = layers.LayerNormalization(**policy)(layers.Embedding(7, 4, mask_zero=True, **policy)(ids))
    return [
        layers.Dense(3, "softmax", **policy)(y),
        layers.LSTM(2, **policy)(x),
        layers.MultiHeadAttention(2, 2, **policy)(x[:, 1:], x[:, 1:]),
    ]


@case((3,), flavours=NEW)
def other_floats(k, layers, x):
    return [layers.Dense(2, dtype=dtype)(x) for dtype in ("float64", "float16", "bfloat16", "mixed_bfloat16")]


@case(Input((3,), 9, "uint8"), flavours=OLD)
def integers_into_floats(k, layers, x):
    return [layers.Dense(2)(x), layers.Rescaling(0.5)(x), layers.Flatten()(x)]
