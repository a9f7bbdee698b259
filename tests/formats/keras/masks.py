"""Masks. An average over time shows which mask a tensor has."""

import keras

from tests.formats.keras.saving import NEW, OLD, Input, case, each, steps, tokens

WHOLE = {"return_sequences": True}


def shown(layers, tensors):
    return [*tensors, *(layers.GlobalAveragePooling1D()(x) for x in tensors)]


@case(steps(5, 4))
def masks_pass_or_end(k, layers, x):
    tried = [
        layers.Dense(3),
        layers.Activation("sigmoid"),
        layers.ReLU(),
        layers.LeakyReLU(),
        layers.ELU(),
        layers.PReLU(),
        layers.Dropout(0.5),
    ]
    tried += [
        layers.GaussianNoise(1),
        layers.BatchNormalization(),
        layers.LayerNormalization(),
        layers.UnitNormalization(),
        layers.Identity(),
    ]
    tried += [
        layers.Conv1D(2, 1),
        layers.Reshape((5, 4)),
        layers.EinsumDense("abc,cd->abd", (5, 2), bias_axes="d"),
        layers.Rescaling(2, 1),
    ]
    tried += [
        layers.Normalization(),
        layers.TimeDistributed(layers.Dense(2)),
        k.Sequential([layers.Dense(2)]),
        layers.ActivityRegularization(),
    ]
    if k is keras:
        tried += [layers.GroupNormalization(2), layers.RMSNormalization(), layers.TernaryDense(2)]
    x = layers.Dense(4)(layers.Masking()(x))
    return [layers.GlobalAveragePooling1D()(y) for y in [*each(x, *tried), x * 2]]


@case(tokens())
def masked_recurrence(k, layers, ids):
    x = layers.Embedding(7, 3, mask_zero=True)(ids)
    return [
        layers.GRU(2)(layers.LSTM(3, **WHOLE)(x)),
        *shown(layers, [layers.Bidirectional(layers.LSTM(2, **WHOLE))(x)]),
    ]


@case(steps(5, 3), (2,))
def masked_recurrence_options(k, layers, x, state):
    x = layers.Masking()(x)
    return [
        *shown(
            layers, [layers.GRU(2, go_backwards=True, **WHOLE)(x), layers.SimpleRNN(2, **WHOLE)(x, initial_state=state)]
        ),
        *layers.LSTM(2, return_state=True, zero_output_for_mask=True)(x),
        layers.GRU(2, zero_output_for_mask=True, go_backwards=True)(x),
        layers.Bidirectional(layers.GRU(2))(x),
        layers.Bidirectional(layers.GRU(2))(x, initial_state=[state, state]),
        layers.RNN([layers.GRUCell(2), layers.SimpleRNNCell(3)], **WHOLE)(x),
    ]


@case(steps(4, 3, 2))
def masked_convolutional_lstm(k, layers, x):
    return layers.ConvLSTM1D(2, 2, padding="same", **WHOLE)(layers.Masking()(x))


@case((5, 3), Input((5,), 2, "bool"), (5,), (2,))
def masks_as_arguments(k, layers, x, mask, scores, state):
    return [
        layers.GRU(2, **WHOLE)(x, mask=mask, initial_state=[state]),
        layers.Softmax()(scores, mask=mask),
        layers.Attention()([x, x], mask=[mask, mask]),
    ]


@case(tokens(5), tokens(5), (5, 3))
def merged_masks(k, layers, first, second, plain):
    a = layers.Embedding(7, 3, mask_zero=True)(first)
    b = layers.Masking(2)(layers.Reshape((5, 3))(layers.Embedding(7, 3)(second)))
    c = layers.Embedding(7, 3, mask_zero=True)(second[:, ::-1])
    merges = (
        layers.Add,
        layers.Subtract,
        layers.Average,
        layers.Multiply,
        layers.Maximum,
        layers.Minimum,
        layers.Concatenate,
        lambda: layers.Concatenate(1),
    )
    # Keras 2 cannot join in time a sequence that has a mask and one that has none.
    outputs = [merge()([a, c]) for merge in merges] + [
        merge()([plain, a]) for merge in merges[: None if k is keras else -1]
    ]
    return shown(layers, [*outputs, layers.Add()([a, b]), layers.Dot(2)([a, c])])


@case(tokens(5), tokens(4))
def masked_attention(k, layers, first, second):
    def pair():
        return [layers.Embedding(7, 4, mask_zero=True)(ids) for ids in (first, second)]

    outputs = [layers.Attention()(pair()), layers.AdditiveAttention()(pair(), use_causal_mask=True)]
    outputs += [
        layers.MultiHeadAttention(2, 2)(*pair()),
        layers.MultiHeadAttention(2, 2, dropout=0.1)(*pair(), use_causal_mask=True),
    ]
    return shown(layers, [*outputs, layers.GroupQueryAttention(2, 2, 1)(*pair())] if k is keras else outputs)


@case(tokens())
def masked_transformer(k, layers, ids):
    x = layers.Embedding(7, 4, mask_zero=True)(ids)
    for _ in range(2):
        dropped = layers.Dropout(0.1)(x)
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(2, 2)(dropped, dropped)]))
    return shown(layers, [x])


@case(Input((3, 4), 7, "int32", padded=True), flavours=OLD)
def masks_of_words_in_sentences(k, layers, ids):
    words = layers.TimeDistributed(layers.Embedding(7, 3, mask_zero=True))(ids)
    return layers.GRU(2)(layers.TimeDistributed(layers.LSTM(2))(words))


@case(Input((3, 4), 7, "int32", padded=True), flavours=NEW)
def masks_within_time_distributed(k, layers, ids):
    return layers.TimeDistributed(layers.LSTM(2))(layers.Embedding(7, 3, mask_zero=True)(ids))
