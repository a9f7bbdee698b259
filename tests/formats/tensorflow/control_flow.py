"""Branches, loops and lists. Most are written once, and saved in version 1, in version 2, and lowered from 2 to 1."""

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tests.formats.tensorflow.graphs import floats, graph_case, v1, weights

raw = tf.raw_ops
YES, NO = np.array(True), np.array(False)
LENGTHS = [{"n": 3}, {"n": 1}, {"n": 6}]


def count(*numbers):
    return [np.int32(number) for number in numbers]


def in_version_1(function):
    def build(*inputs):
        v1.disable_control_flow_v2()
        try:
            return function(*inputs)
        finally:
            v1.enable_control_flow_v2()

    return build


def lowered(function):
    """As freezing a function leaves it: calls are inlined, and control flow is Switch and Merge."""

    def build(*inputs):
        specs = [tf.TensorSpec(x.shape, x.dtype) for x in inputs]
        with context.eager_mode():
            traced = tf.function(lambda *given: tf.nest.flatten(function(*given)), autograph=False)
            frozen = convert_variables_to_constants_v2(traced.get_concrete_function(*specs))
        given = {own.name: x for own, x in zip(frozen.inputs, inputs, strict=True)}
        return tf.import_graph_def(frozen.graph.as_graph_def(), given, [y.name for y in frozen.outputs])

    return build


def repeat(limit, step, *initial, **options):
    """`step` gets the iteration and the values, and gives the next values."""
    body = lambda i, *values: (i + 1, *step(i, *values))  # noqa: E731
    return tf.while_loop(lambda i, *_: i < limit, body, (0, *initial), **options)[1:]


def shared_work(p, x):
    def work():
        product = tf.matmul(x, weights(3, 3))
        return product + 1, tf.tanh(product), tf.constant(7)

    return tf.cond(p, work, lambda: (x, -x, tf.constant(8)))


def one_condition_twice(p, x):
    first = tf.cond(p, lambda: x + 1, lambda: x - 1)
    return tf.cond(p, lambda: tf.cond(p, lambda: first * 2, lambda: x), lambda: first * x)


def chain_of_cases(x):
    total = tf.reduce_sum(x)
    return tf.case([(total < limit, lambda limit=limit: x * limit) for limit in (-2.0, 0.5, 2.0)], lambda: x + 9)


def numbered(index, x):
    return tf.switch_case(index, [lambda k=k: x * k + 1 for k in (1.0, 2.0, 3.0, 4.0, 5.0)])


def guarded_lookup(i, x):
    return tf.cond(i < 4, lambda: tf.gather(x, i), lambda: tf.constant(-1.0))


def asserted(x):
    with tf.control_dependencies([tf.debugging.assert_less(x, 5.0, message="too large")]):
        return x * 2


def collatz(n):
    step = lambda n, steps: (tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), steps + 1)  # noqa: E731
    return tf.while_loop(lambda n, _: n > 1, step, (n, 0))[1]


def counters(x):
    """They go up, go down, and double."""
    test = lambda up, down, *_: (up <= tf.shape(x)[0] * 2) & (down > -3)  # noqa: E731
    step = lambda up, down, twice, y: (up + 3, down - 1, twice * 2, y + tf.cast(up * down, tf.float32))  # noqa: E731
    return tf.while_loop(test, step, (1, 1, 1, x))


def stops_early(x):
    test = lambda i, total: (i < 5) & (total < 3)  # noqa: E731
    return tf.while_loop(test, lambda i, total: (i + 1, total + x[i]), (0, 0.0))


def swapping(n, a, b):
    return repeat(n, lambda i, a, b, c: (b, a, a), a, b, a)


def changes_late(x):
    """The first iteration gives its value back as it was."""
    return repeat(4, lambda i, y: [tf.cond(i > 1, lambda: y * 2, lambda: y)], x)


def nested_loops(n, x):
    return repeat(n, lambda i, y: repeat(i + 1, lambda j, z: [z * 0.5 + tf.cast(i - j, tf.float32)], y), x)


def loop_in_branch(p, x):
    return tf.cond(p, lambda: repeat(3, lambda i, y: [y * y * 0.5], x)[0], lambda: x)


def growing_tensor(n, x):
    return repeat(n, lambda i, y: [tf.concat([y, x + tf.cast(i, tf.float32)], 0)], x, shape_invariants=open_vector())


def open_vector():
    return tf.TensorShape([]), tf.TensorShape([None])


def grows_until_long(x):
    step = lambda i, y: (i + 1, tf.concat([y, y], 0))  # noqa: E731
    return tf.while_loop(lambda i, y: tf.size(y) + i < 20, step, (0, x), shape_invariants=open_vector())


def recurrent(x):
    forward, across = weights(4, 5, low=-1, high=1), weights(5, 5, low=-1, high=1)
    step = lambda h, row: tf.tanh(tf.matmul(row, forward) + tf.matmul(h, across))  # noqa: E731
    return [tf.scan(step, x, tf.zeros([tf.shape(x)[1], 5]), reverse=reverse) for reverse in (False, True)]


def sliced_by_hand(x):
    forward = weights(4, 5, low=-1, high=1)
    step = lambda t, h: [tf.tanh(tf.matmul(x[:, t] * 2, forward) + h)]  # noqa: E731
    return repeat(tf.shape(x)[1], step, tf.zeros([2, 5]))


def dynamic_array(n, x):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    (array,) = repeat(n, lambda i, a: [a.write(i * 2, x * tf.cast(i, tf.float32)).write(i * 2 + 1, x)], array)
    return array.stack(), array.size()


def ragged_array(x):
    array = tf.TensorArray(tf.float32, 3, infer_shape=False, clear_after_read=False)
    (array,) = repeat(3, lambda i, a: [a.write(i, tf.boolean_mask(x, x[:, 0] > tf.cast(i - 1, tf.float32)))], array)
    return array.concat(), array.read(1)


def ragged_growing_array(n, x):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    return repeat(n, lambda i, a: [a.write(i, x[: i + 1])], array)[0].concat()


def partly_written(n, x):
    """The elements have a size that only the loop knows."""
    step = lambda i, a: [a.write(i, tf.boolean_mask(x, x > 0) + tf.cast(i, tf.float32))]  # noqa: E731
    (array,) = repeat(n, step, tf.TensorArray(tf.float32, 4, element_shape=[None]))
    return stack_as(array, [2])


def stack_as(array, shape):
    """TensorFlow has zeros for what was not written only if it is told their shape."""
    if array.handle is None:
        return raw.TensorListStack(input_handle=array.flow, element_shape=shape, element_dtype=array.dtype)
    indices = tf.range(array.size())
    return raw.TensorArrayGatherV3(
        handle=array.handle, indices=indices, flow_in=array.flow, dtype=array.dtype, element_shape=shape
    )


def two_batches(h, x):
    """Nothing says that the state and the rows have one size."""
    return tf.scan(lambda h, row: tf.tanh(h + row), x, h)


def written_in_one_branch(p, x):
    array = tf.TensorArray(tf.float32, 2, element_shape=[3])
    return tf.cond(p, lambda: array.write(1, x), lambda: array).write(0, -x).stack()


def array_operations(indices, x):
    make = lambda **options: tf.TensorArray(tf.float32, 4, clear_after_read=False, **options)  # noqa: E731
    scattered = make().scatter(indices, x)
    parts = make(infer_shape=False).split(x, [1, 0, 2, 1])
    even = make().split(x, [1, 1, 1, 1])
    return scattered.gather(indices[:2]), scattered.read(indices[3]), scattered.concat(), parts.read(2), even.stack()


def closed_array(x):
    array = tf.TensorArray(tf.float32, 1).write(0, x)
    y = array.read(0)
    with tf.control_dependencies([y]), tf.control_dependencies([array.close()]):
        return y + 1


def list_operations(indices, x):
    shape, typed = tf.constant([3]), {"element_dtype": tf.float32}
    stack = lambda handle: raw.TensorListStack(input_handle=handle, element_shape=shape, **typed)  # noqa: E731
    pushed = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **typed)
    (pushed,) = repeat(indices[0], lambda i, h: [raw.TensorListPushBack(input_handle=h, tensor=x[i])], pushed)
    rest, last = raw.TensorListPopBack(input_handle=pushed, element_shape=shape, **typed)
    whole = raw.TensorListFromTensor(tensor=x, element_shape=shape)
    return [
        stack(rest),
        last,
        raw.TensorListLength(input_handle=pushed),
        *(stack(raw.TensorListResize(input_handle=whole, size=size)) for size in (2, 6, indices[1] + 1)),
        stack(raw.TensorListScatter(tensor=x, indices=indices, element_shape=shape)),
        stack(raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=shape, num_elements=7)),
        stack(raw.TensorListReserve(element_shape=shape, num_elements=2, **typed)),
        *raw.TensorListConcat(input_handle=whole, element_shape=[3], **typed),
    ]


def several_outputs(x):
    """A function names the outputs that it reads."""

    @tf.function(autograph=False)
    def inner(x):
        values, places = tf.math.top_k(x, 2)
        return places, values, tf.unstack(x)[2], tf.unique(tf.cast(x[0], tf.int32)).idx

    return inner(x)


def unused_result(x):
    return tf.function(lambda x: (x + 1, tf.strings.length(tf.as_string(x))), autograph=False)(x)[0]


def numbers_as_conditions(k, x):
    spec = tf.TensorSpec([3])
    up, down = (tf.function(f, autograph=False).get_concrete_function(spec) for f in (tf.exp, tf.negative))
    for function in up, down:
        function.add_to_graph()
    return [raw.If(cond=c, input=[x], Tout=[tf.float32], then_branch=up, else_branch=down) for c in (k, x[:k] * 0)]


def unsupported_in_loop(x):
    return repeat(2, lambda i, y: [tf.cast(tf.strings.length(tf.as_string(y)), tf.float32)], x)


def never_entered(graph_def):
    del next(node for node in graph_def.node if node.op == "Merge").input[0]


def needs_its_own_result(graph_def):
    leaving = next(node for node in graph_def.node if node.op == "Exit")
    next(node for node in graph_def.node if node.op == "NextIteration").input.append(f"^{leaving.name}")


def both_versions():
    x, row = floats(2, 3), floats(3)
    either = lambda *others: {"again": [[NO, *others]]}  # noqa: E731
    counts = lambda numbers, *others: {"again": [[n, *others] for n in count(*numbers)]}  # noqa: E731
    yield "shared_work", shared_work, [YES, x], either(x)
    yield "one_condition_twice", one_condition_twice, [YES, x], either(x)
    yield "different_sizes", lambda p, x: tf.cond(p, lambda: x[:1], lambda: x), [YES, x], either(x)
    sums = [[np.float32([total, 0, 0])] for total in (-3, 0, 1, 3)]
    yield "chain_of_cases", chain_of_cases, [row], {"again": sums}
    yield "numbered", numbered, [*count(0), row], counts([1, 2, 3, 4, 5, -1], row)
    yield "guarded_lookup", guarded_lookup, [*count(2), floats(4)], counts([9], floats(4))
    decided = lambda x: tf.cond(tf.shape(x)[0] > 2, lambda: x[2], lambda: x[0])  # noqa: E731
    yield "decided_by_a_size", decided, [floats("n", 2)], {"sizes": LENGTHS}
    yield "assertion_holds", asserted, [x], {}
    yield "assertion_fails", asserted, [np.float32([1, 6])], {"refusal": "an assertion failed.*too large"}
    yield "collatz", collatz, count(27), counts([1, 6])
    yield "counters", counters, [floats("n")], {"sizes": [*LENGTHS, {"n": 0}]}
    yield "stops_early", stops_early, [np.float32([1, 1, 2, 1, 1])], {"again": [[np.zeros(5, np.float32)]]}
    yield "swapping", swapping, [*count(3), row, row], counts([0, 1, 2], row, row)
    yield "changes_late", changes_late, [row], {}
    yield "nested_loops", nested_loops, [*count(3), row], counts([0], row)
    yield "loop_in_branch", loop_in_branch, [YES, row], either(row)
    yield "growing_tensor", growing_tensor, [*count(2), row], counts([0], row)
    yield "grows_until_long", grows_until_long, [row], {}
    steps = [{"t": 5, "b": 2}, {"t": 1, "b": 3}]
    yield "recurrent", recurrent, [floats("t", "b", 4)], {"sizes": steps}
    yield "sliced_by_hand", sliced_by_hand, [floats(2, "n", 4)], {"sizes": [*LENGTHS, {"n": 0}]}
    yield "mapped", lambda x: tf.map_fn(lambda row: tf.reduce_sum(row) * row, x), [floats("n", 2)], {"sizes": LENGTHS}
    yield "dynamic_array", dynamic_array, [*count(2), row], counts([1, 4], row)
    yield "ragged_array", ragged_array, [floats(6, 2)], {"again": [[floats(6, 2)]]}
    yield "ragged_growing_array", ragged_growing_array, [*count(3), floats(4, 2)], counts([1], floats(4, 2))
    mixed = np.float32([1, -1, 2])
    yield "partly_written", partly_written, [*count(2), mixed], counts([4], mixed)
    yield "two_batches", two_batches, [floats("n"), floats(3, "n")], {"sizes": LENGTHS}
    yield "written_in_one_branch", written_in_one_branch, [YES, row], either(row)
    yield "array_operations", array_operations, [np.int32([2, 0, 3, 1]), floats(4, 3)], {}
    yield "unsupported_in_loop", unsupported_in_loop, [row], {"refusal": r"1 node .*\n.*StringLength"}


def cases():
    for name, function, inputs, options in both_versions():
        yield f"v1_{name}", graph_case(in_version_1(function), *inputs, **options)
        yield f"lowered_{name}", graph_case(lowered(function), *inputs, **options)
        yield f"v2_{name}", graph_case(function, *inputs, **options)
    broken = {"edit": never_entered, "refusal": "does not merge an Enter"}
    yield "v1_never_entered", graph_case(in_version_1(stops_early), floats(5), **broken)
    circular = {"edit": needs_its_own_result, "refusal": "has a cycle"}
    yield "v1_needs_its_own_result", graph_case(in_version_1(stops_early), floats(5), **circular)
    yield "v1_closed_array", graph_case(in_version_1(closed_array), floats(3))
    yield "v2_list_operations", graph_case(list_operations, np.int32([2, 0, 4, 1]), floats(4, 3))
    conditions = graph_case(numbers_as_conditions, *count(2), floats(3), again=[[*count(0), floats(3)]])
    yield "v2_numbers_as_conditions", conditions
    yield "function_several_outputs", graph_case(several_outputs, floats(3, 4))
    yield "function_unused_result", graph_case(unused_result, floats(3))
