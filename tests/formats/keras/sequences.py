"""Recurrent layers, their wrappers, and attention."""

import keras

from tests.formats.keras.saving import H5, OLD, Input, case, each

WHOLE = {"return_sequences": True}


@case((None, 3))
def recurrent(k, layers, x):
    return each(x, layers.SimpleRNN(4), layers.GRU(4, **WHOLE), layers.LSTM(4, dropout=0.2))


@case((5, 3))
def recurrent_options(k, layers, x):
    return [
        *layers.LSTM(3, "relu", "hard_sigmoid", return_state=True, go_backwards=True, **WHOLE)(x),
        *layers.GRU(2, reset_after=False, return_state=True, unroll=True)(x),
        layers.GRU(2, use_bias=False, go_backwards=True)(x),
        layers.SimpleRNN(2, layers.LeakyReLU(0.1), use_bias=False, **WHOLE)(x),
    ]


@case((None, 3), (None, 2))
def encoder_and_decoder(k, layers, source, target):
    _, *states = layers.LSTM(4, return_state=True)(source)
    return [layers.LSTM(4, **WHOLE)(target, initial_state=states), layers.GRU(4)(target, initial_state=states[1])]


@case((4, 3), flavours=OLD)
def time_major(k, layers, x):
    return [
        layers.LSTM(2, time_major=True, go_backwards=True, **WHOLE)(x),
        layers.Bidirectional(layers.GRU(2, time_major=True, **WHOLE))(x),
    ]


@case((4, 3))
def cells(k, layers, x):
    stack = layers.RNN([layers.GRUCell(3), layers.LSTMCell(4), layers.SimpleRNNCell(2)], return_state=True, **WHOLE)
    return [layers.RNN(layers.LSTMCell(2), go_backwards=True)(x), *keras.tree.flatten(stack(x))]


@case(Input((4, 3), batch=2))
def stateful(k, layers, x):
    shared = layers.SimpleRNN(3, stateful=True, **WHOLE)
    both = layers.Bidirectional(layers.GRU(2, stateful=True))
    return {"lstm": layers.LSTM(2, stateful=True)(x), "both": both(x), "shared": shared(shared(x))}


@case((None, 3))
def bidirectional(k, layers, x):
    uneven = layers.Bidirectional(layers.GRU(2), backward_layer=layers.LSTM(3, go_backwards=True))
    return each(x, layers.Bidirectional(layers.LSTM(3, **WHOLE)), uneven)


@case((4, 3), (2,), (2,))
def bidirectional_options(k, layers, x, first, second):
    outputs = [layers.Bidirectional(layers.SimpleRNN(2, **WHOLE), mode)(x) for mode in ("sum", "mul", "ave")]
    return [
        *outputs,
        *layers.Bidirectional(layers.GRU(2, return_state=True, **WHOLE), None)(x, initial_state=[first, second]),
    ]


@case((None, 5, 2), (3, 5, 4, 2), (2, 3, 3, 2, 2))
def convolutional_lstm(k, layers, rows, images, volumes):
    return [
        layers.ConvLSTM1D(2, 2, dilation_rate=2, go_backwards=True, **WHOLE)(rows),
        *layers.ConvLSTM2D(3, (3, 2), 2, "same", return_state=True)(images),
        layers.ConvLSTM3D(2, 2, use_bias=False)(volumes),
    ]


@case((3, 2, 5, 4), flavours=[H5])
def convolutional_lstm_with_channels_first(k, layers, x):
    return list(layers.ConvLSTM2D(3, 2, data_format="channels_first", return_state=True, **WHOLE)(x))


@case((3, 5, 4, 2))
def time_distributed(k, layers, x):
    frame = k.Sequential(
        [k.Input((5, 4, 2)), layers.Conv2D(2, 2), layers.BatchNormalization(), layers.Flatten(), layers.Dense(3)]
    )
    return each(x, layers.TimeDistributed(frame), layers.TimeDistributed(layers.TimeDistributed(layers.GRU(2))))


@case((None, 4), (5, 4), (5, 4))
def one_head(k, layers, query, value, key):
    return [
        layers.Attention()([query, value]),
        *layers.Attention(use_scale=True)([query, value, key], return_attention_scores=True, use_causal_mask=True),
        layers.Attention(use_scale=True, score_mode="concat")([query, value]),
        layers.AdditiveAttention()([query, value, key]),
        layers.AdditiveAttention(use_scale=False)([query, value]),
    ]


@case((None, 4), (5, 3), (5, 2))
def many_heads(k, layers, query, value, key):
    return [
        layers.MultiHeadAttention(2, 3)(query, query, use_causal_mask=True),
        *layers.MultiHeadAttention(3, 2, 4, use_bias=False, output_shape=(2, 3))(
            query, value, key, return_attention_scores=True
        ),
        layers.MultiHeadAttention(1, 2, dropout=0.1)(query=query, value=value),
    ]


@case((3, 4, 2), (3, 2), Input((3, 3), 2, "bool"))
def attention_axes_and_masks(k, layers, image, x, mask):
    return [
        layers.MultiHeadAttention(2, 2)(image, image),
        *layers.MultiHeadAttention(2, 3, attention_axes=2)(image, image, return_attention_scores=True),
        layers.MultiHeadAttention(2, 2)(x, x, attention_mask=mask),
        layers.MultiHeadAttention(2, 2, dropout=0.1)(x, x, attention_mask=mask),
    ]


@case((None, 4), (5, 4), flavours=[H5])
def grouped_queries(k, layers, x, value):
    return [
        layers.GroupQueryAttention(3, 4, 2)(x, value),
        *layers.GroupQueryAttention(2, 2, 1, use_gate=True, sliding_window=2)(x, x, return_attention_scores=True),
        layers.MultiHeadAttention(2, 3, 2, use_gate=True, sliding_window=3)(x, x, use_causal_mask=True),
    ]
