"""Recurrent operators, variables and control flow. Each model runs three times, so that its state shows."""

import numpy as np

from tests.formats.tflite.builder import Codes
from tests.formats.tflite.oracle import table

BATCH, STEPS, FEATURES, CELLS, PROJECTED = 2, 4, 5, 8, 3
INPUT_CODES = Codes("int8", 0.02, 7)


def gates(make, coupled, count=4):
    """With coupled gates there is no input gate."""
    return [None if coupled else make(), *(make() for _ in range(count - 1))]


def lstm_weights(g, matrix, coupled=False, peephole=False, projection=False, features=FEATURES):
    hidden = PROJECTED if projection else CELLS
    return [
        *gates(lambda: matrix(CELLS, features), coupled),
        *gates(lambda: matrix(CELLS, hidden), coupled),
        *(gates(lambda: matrix(CELLS), coupled, 3) if peephole else [None] * 3),
        *gates(lambda: g.w(CELLS), coupled),
        *([matrix(hidden, CELLS), g.w(hidden)] if projection else [None] * 2),
    ]


def lstm_state(g, projection=False):
    return [g.state(BATCH, PROJECTED if projection else CELLS), g.state(BATCH, CELLS)]


def lstm(name, shape, hybrid=False, norm=False, activation="TANH", form=None, **fields):
    def build(g, form=form or {}):
        weights = lstm_weights(g, g.hybrid if hybrid else g.w, **form)
        norms = gates(lambda: g.w(CELLS), form.get("coupled")) if norm else [None] * 4
        state = lstm_state(g, form.get("projection"))
        return getattr(g, name)(g.x(*shape), *weights, *state, *norms, activation=activation, **fields)

    return build


def diagonal_lstm(g):
    weights = lstm_weights(g, g.w)
    weights[4:8] = gates(lambda: g.w(CELLS), False)
    x = g.x(BATCH, STEPS, FEATURES)
    return g.UNIDIRECTIONAL_SEQUENCE_LSTM(x, *weights, *lstm_state(g), activation="TANH", diagonalRecurrentTensors=True)


def basic_lstm(g):
    inputs = [g.x(BATCH, FEATURES), g.state(BATCH, CELLS), g.w(4 * CELLS, FEATURES + CELLS), g.w(4 * CELLS)]
    return g.LSTM(*inputs, g.state(BATCH, CELLS), out=["float32"] * 4, activation="TANH", kernelType=1)[:2]


def bidirectional_lstm(merged, time_major, auxiliary=None):
    """`auxiliary` says whether a second input has weights of its own.

    Merged outputs are tested with time as the major axis. Otherwise LiteRT steps through the batch's states by the
    width of the merged output, which is twice theirs.
    """

    def build(g):
        shape = (STEPS, BATCH, FEATURES) if time_major else (BATCH, STEPS, FEATURES)
        weights = [*lstm_weights(g, g.w, peephole=True), *lstm_weights(g, g.w, coupled=not auxiliary)]
        more = [
            None if auxiliary is None else g.x(*shape),
            *(g.w(CELLS, FEATURES) if auxiliary else None for _ in range(8)),
        ]
        return g.BIDIRECTIONAL_SEQUENCE_LSTM(
            *(g.x(*shape), *weights, *lstm_state(g), *lstm_state(g), *more),
            out=["float32"] * (1 if merged else 2),
            activation="TANH",
            mergeOutputs=merged,
            timeMajor=time_major,
        )

    return build


def integer_lstm(name, shape, coupled=False, full=False, **fields):
    """A full one has peepholes, layer norms and a projection."""

    def build(g, x=None):
        def some(dtype, scale, *shape, span=None):
            return g.w(*shape, type=Codes(dtype, scale * g.random.uniform(0.6, 1)), span=span)

        hidden, output = PROJECTED if full else CELLS, Codes("int8", 0.011 if full else 0.0075, -9)
        inputs = [
            x or g.x(*shape, type=INPUT_CODES),
            *gates(lambda: some("int8", 0.006, CELLS, FEATURES), coupled),
            *gates(lambda: some("int8", 0.006, CELLS, hidden), coupled),
            *(gates(lambda: some("int16", 2e-5, CELLS), coupled, 3) if full and hidden == CELLS else [None] * 3),
            *gates(lambda: some("int32", 1e-4, CELLS, span=(-9000, 9000)), coupled),
            *(
                [some("int8", 0.006, hidden, CELLS), some("int32", 1e-4, hidden, span=(-999, 999))]
                if full
                else [None] * 2
            ),
            g.state(BATCH, hidden, type=output),
            g.state(BATCH, CELLS, type=Codes("int16", 2.0**-11)),
            *(gates(lambda: some("int16", 5e-5, CELLS), coupled) if full else [None] * 4),
        ]
        inner = [
            *(Codes("int16", 3e-4 + gate * 1e-5) for gate in range(4)),
            Codes("int8", 0.007, 4) if full else output,
        ]
        return getattr(g, name)(*inputs, out=output, intermediates=inner, activation="TANH", **fields)

    return build


def rnn_weights(g, matrix):
    return [matrix(CELLS, FEATURES), matrix(CELLS, CELLS), g.w(CELLS), g.state(BATCH, CELLS)]


def bidirectional_rnn(merged, auxiliary):
    def build(g):
        shape = (BATCH, STEPS, FEATURES)
        more = [g.x(*shape), g.w(CELLS, FEATURES), g.w(CELLS, FEATURES)] if auxiliary else [None] * 3
        inputs = [g.x(*shape), *rnn_weights(g, g.w), *rnn_weights(g, g.w), *more]
        out = ["float32"] * (1 if merged else 2)
        return g.BIDIRECTIONAL_SEQUENCE_RNN(*inputs, out=out, activation="TANH", mergeOutputs=merged)

    return build


def svdf(g, matrix):
    inputs = [g.x(BATCH, FEATURES), matrix(CELLS, FEATURES), matrix(CELLS, 3), g.w(CELLS // 2)]
    return g.SVDF(*inputs, g.state(BATCH, CELLS * 3), rank=2, activation="RELU")


def integer_svdf(g):
    return g.SVDF(
        g.x(BATCH, FEATURES, type=INPUT_CODES),
        g.w(CELLS, FEATURES, type=Codes("int8", 0.006)),
        g.w(CELLS, 3, type=Codes("int16", 1e-4), span=(-9000, 9000)),
        g.w(CELLS // 2, type=Codes("int32", 5e-8), span=(-(10**7), 10**7)),
        g.state(BATCH, CELLS * 3, type=Codes("int16", 5e-4)),
        out=Codes("int8", 0.03, -5),
        rank=2,
        activation="RELU",
    )


def handle(g, name):
    return g.VAR_HANDLE(out="resource", container="", sharedName=name)


def read(g, variable, *shape, type="float32"):
    return g.READ_VARIABLE(variable, out=type, shapes=[shape])


def initialize(g, **values):
    def build(h):
        for name, value in values.items():
            h.ASSIGN_VARIABLE(handle(h, name), value, out=[])
        return []

    g.CALL_ONCE(out=[], initSubgraphIndex=g.model.subgraph(build))


def variables(g):
    """One starts as zeros, one does not, one never changes, and one is written before it is read."""
    initialize(g, past=np.zeros(4), total=[1.0, 2.0], scale=[0.5, -3.0])
    x, (past, total, scale, scratch) = g.x(2), (handle(g, name) for name in ("past", "total", "scale", "scratch"))
    window = g.CONCATENATION(read(g, past, 4), x)
    g.ASSIGN_VARIABLE(past, g.SLICE(window, [2], [4]), out=[])
    before = read(g, total, 2)
    g.ASSIGN_VARIABLE(scratch, g.MUL(x, read(g, scale, 2)), out=[])
    g.ASSIGN_VARIABLE(total, g.ADD(before, read(g, scratch, 2)), out=[])
    return [window, before, read(g, total, 2)]


def swapped_variables(g):
    initialize(g, a=[1.0, 2.0], b=[0.0, 0.0], last=[0.0, 0.0])
    x, a, b, last = g.x(2), handle(g, "a"), handle(g, "b"), handle(g, "last")
    values = [read(g, it, 2) for it in (a, b, last)]
    for variable, value in zip((b, a, last), (values[0], values[1], x), strict=True):
        g.ASSIGN_VARIABLE(variable, value, out=[])
    return values


def branch(g):
    vector = ("float32", [3])
    yes = g.model.subgraph(lambda h, a, b: [h.ADD(a, b), h.CONCATENATION(a, b)], vector, vector)
    no = g.model.subgraph(lambda h, a, b: [h.MUL(a, h.w(3)), h.NEG(b)], vector, vector)
    condition = g.given([True], [False], type="bool")
    return g.IF(condition, g.x(3), g.x(3), out=["float32"] * 2, thenSubgraphIndex=yes, elseSubgraphIndex=no)


def loop(g, types, inputs, body, first=0):
    """The first two carried values are a counter and its limit."""
    types = [("int32", []), ("int32", []), *types]
    condition = g.model.subgraph(lambda h, i, limit, *_: h.LESS(i, limit, out="bool"), *types)
    step = g.model.subgraph(lambda h, i, limit, *rest: [h.ADD(i, 1), limit, *body(h, i, *rest)], *types)
    dtypes, shapes = map(list, zip(*types, strict=True))
    limit = g.given(3, 0, 4)
    return g.WHILE(
        first, limit, *inputs, out=dtypes, shapes=shapes, condSubgraphIndex=condition, bodySubgraphIndex=step
    )[2:]


def growing_loop(g):
    def body(h, i, x, weights, rows):
        y = h.TANH(h.FULLY_CONNECTED(x, weights, None))
        return [y, weights, h.CONCATENATION(rows, y)]

    types = [("float32", [1, 3]), ("float32", [3, 3]), ("float32", [1, 3])]
    return loop(g, types, [g.x(1, 3), g.w(3, 3), g.x(1, 3)], body)[::2]


def rows_in_a_loop(g):
    """The first is how the converter sets a row of a list. The others only look like it."""

    def body(h, i, x, *lists):
        def joined(front, back, start):
            before = h.SLICE(front, [0, 0], h.PACK(i, -1, valuesCount=2))
            return h.CONCATENATION(before, row, h.SLICE(back, h.PACK(start, 0, valuesCount=2), [-1, -1]))

        row, after = h.MUL(x, h.CAST(i, out="float32")), h.ADD(i, 1)
        replaced, inserted, mixed = lists
        return [x, joined(replaced, replaced, after), joined(inserted, inserted, i), joined(mixed, replaced, after)]

    shapes = [[1, 2], [5, 2], [5, 2], [5, 2]]
    return loop(g, [("float32", shape) for shape in shapes], [g.x(*shape) for shape in shapes], body, first=1)[1:]


def state_in_a_branch(g):
    """The state starts at its zero point each time that the branch is taken."""
    layer, x = integer_lstm("LSTM", STEP), (INPUT_CODES, STEP)
    yes = g.model.subgraph(lambda h, x: h.DEQUANTIZE(layer(h, x), out="float32"), x)
    no = g.model.subgraph(lambda h, x: h.DEQUANTIZE(x, out="float32"), x)
    inputs = g.given(True, False, True, type="bool"), g.x(*STEP, type=INPUT_CODES)
    return g.IF(*inputs, out=["float32"], thenSubgraphIndex=yes, elseSubgraphIndex=no)


def state_in_a_loop(g):
    """The state lasts from one iteration to the next, but not from one run to the next."""

    def body(h, _, x, y):
        return [x, h.RNN(x, *rnn_weights(h, h.w), activation="TANH")]

    return loop(g, [("float32", STEP), ("float32", [BATCH, CELLS])], [g.x(*STEP), g.x(BATCH, CELLS)], body)[1]


def variables_in_regions(g):
    """A loop gets one variable's handle as an argument, and a branch inside it makes another's."""

    def count(h, i):
        odd = handle(h, "odd")
        h.ASSIGN_VARIABLE(odd, h.ADD(read(h, odd, type="int32"), i), out=[])
        return h.NEG(i)

    def body(h, i, total, x):
        h.ASSIGN_VARIABLE(total, h.ADD(read(h, total, 2), x), out=[])
        yes, no = (h.model.subgraph(it, ("int32", [])) for it in (count, lambda h, i: h.ABS(i)))
        h.IF(h.EQUAL(h.FLOOR_MOD(i, 2), 1, out="bool"), i, out=["int32"], thenSubgraphIndex=yes, elseSubgraphIndex=no)
        return [total, x]

    initialize(g, total=[1.0, 2.0], odd=10)
    total = handle(g, "total")
    loop(g, [("resource", []), ("float32", [2])], [total, g.x(2)], body)
    return [read(g, total, 2), read(g, handle(g, "odd"), type="int32")]


def case(g):
    branches = [
        g.model.subgraph(lambda h, x, name=name: getattr(h, name)(x), ("float32", [3]))
        for name in ("NEG", "EXP", "SIN")
    ]
    return g.STABLEHLO_CASE(g.given(1, -1, 0), g.x(3), out=["float32"], shapes=[[3]], branchSubgraphIndices=branches)


def composite(g):
    body = g.model.subgraph(lambda h, a, b: h.MUL(h.LOGISTIC(a), b), ("float32", [3]), ("float32", [3]))
    fields = {"name": "example.gate", "decompositionSubgraphIndex": body, "compositeAttributes": [0, 0, 1, 0, 0, 36, 1]}
    return g.STABLEHLO_COMPOSITE(g.x(3), g.x(3), shapes=[[3]], **fields)


STEP, BATCH_MAJOR, TIME_MAJOR = (BATCH, FEATURES), (BATCH, STEPS, FEATURES), (STEPS, BATCH, FEATURES)
SEQUENCE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
EVERYTHING = {"peephole": True, "projection": True}

CASES = {
    "bidirectional_lstm": bidirectional_lstm(merged=False, time_major=False),
    "bidirectional_lstm_cross_linked": bidirectional_lstm(merged=True, time_major=True, auxiliary=True),
    "bidirectional_lstm_stacked": bidirectional_lstm(merged=False, time_major=True, auxiliary=False),
    "bidirectional_rnn": bidirectional_rnn(merged=True, auxiliary=False),
    "bidirectional_rnn_cross_linked": bidirectional_rnn(merged=False, auxiliary=True),
    "lstm": lstm("LSTM", STEP, form=EVERYTHING, cellClip=0.6, projClip=0.7),
    "lstm_basic": basic_lstm,
    "lstm_coupled_norm": lstm("LSTM", STEP, norm=True, form={"coupled": True, **EVERYTHING}),
    "lstm_int8": integer_lstm("LSTM", STEP, coupled=True),
    "rnn": lambda g: g.RNN(g.x(*STEP), *rnn_weights(g, g.w), activation="RELU"),
    "sequence_lstm": lstm(SEQUENCE, BATCH_MAJOR, cellClip=10.0),
    "sequence_lstm_diagonal": diagonal_lstm,
    "sequence_lstm_hybrid": lstm(SEQUENCE, BATCH_MAJOR, hybrid=True, form=EVERYTHING),
    "sequence_lstm_int8": integer_lstm(SEQUENCE, BATCH_MAJOR, cellClip=0.9),
    "sequence_lstm_int8_full": integer_lstm(SEQUENCE, TIME_MAJOR, full=True, timeMajor=True, projClip=0.8),
    "sequence_lstm_norm": lstm(SEQUENCE, TIME_MAJOR, norm=True, activation="RELU6", timeMajor=True),
    "sequence_rnn": lambda g: g.UNIDIRECTIONAL_SEQUENCE_RNN(
        g.x(*TIME_MAJOR), *rnn_weights(g, g.w), activation="TANH", timeMajor=True
    ),
    "sequence_rnn_hybrid": lambda g: g.UNIDIRECTIONAL_SEQUENCE_RNN(
        g.x(*BATCH_MAJOR), *rnn_weights(g, g.hybrid), activation="TANH"
    ),
    "svdf": lambda g: svdf(g, g.w),
    "svdf_hybrid": lambda g: svdf(g, g.hybrid),
    "svdf_int8": integer_svdf,
    "if": branch,
    "if_state": state_in_a_branch,
    "stablehlo_case": case,
    "stablehlo_composite": composite,
    "variables": variables,
    "variables_in_regions": variables_in_regions,
    "variables_swapped": swapped_variables,
    "while": growing_loop,
    "while_rows": rows_in_a_loop,
    "while_state": state_in_a_loop,
}


def cases():
    return table(CASES, runs=3)
