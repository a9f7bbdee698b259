"""A GraphDef as a file: text, constants, the names of tensors, cuts, and variables in a checkpoint."""

import itertools

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework import function as old_functions
from tensorflow.python.framework import op_def_registry

from tests.formats.case import Case
from tests.formats.suites import operators
from tests.formats.tensorflow.graphs import floats, graph_case, v1, weights


def needed_operators(graph_def, tensors):
    """Those that the tensors depend on, through functions too."""
    functions = {function.signature.name: function for function in graph_def.library.function}
    nodes = list(v1.graph_util.extract_sub_graph(graph_def, [name.partition(":")[0] for name in tensors]).node)
    called = set()
    for node in nodes:
        names = [node.op, *(f.name for value in node.attr.values() for f in [value.func, *value.list.func])]
        for name in sorted(set(names) & set(functions) - called):
            called.add(name)
            nodes += functions[name].node_def
    return [node.op for node in nodes if node.op not in functions]


def whole_graph(build, feed, expected, text=False, checkpoint=None, runs=1, refusal=None, counts=False, **options):
    """Saves all that `build` adds to a graph. `expected` names the outputs that Kiln is to give, in its order."""

    def make(folder):
        np.random.seed(0)
        tensor = lambda name: name if ":" in name else f"{name}:0"  # noqa: E731
        with tf.Graph().as_default() as graph, v1.Session() as session:
            build()
            if v1.global_variables():
                session.run(v1.global_variables_initializer())
                saver = v1.train.Saver()
                if checkpoint:
                    saver.save(session, str(folder / checkpoint), write_meta_graph=False, write_state=False)
            pairs = []
            for _ in range(runs):
                arrays = {name: draw() for name, draw in feed.items()}
                fetches = {name: tensor(name) for name in expected}
                pairs.append((arrays, session.run(fetches, {tensor(name): x for name, x in arrays.items()})))
        graph_def = graph.as_graph_def(add_shapes=True)
        content = text_format.MessageToBytes(graph_def) if text else graph_def.SerializeToString(deterministic=True)
        (folder / "graph").write_bytes(b"# a comment\n" + content if text else content)
        return Case("graph", pairs, needed_operators(graph_def, expected) if counts else [], options, refusal=refusal)

    return make


def placeholder(name, shape=(None, 3), dtype=tf.float32):
    return v1.placeholder(dtype, shape, name)


def small_network():
    x, labels = placeholder("x"), placeholder("labels")
    scale = v1.placeholder_with_default(2.0, [], "scale")
    hidden = tf.nn.relu(tf.matmul(x, tf.constant(floats(3, 3)(), name="w"), name="product"), "hidden")
    tf.split(tf.multiply(hidden, scale, "scaled"), 3, 1, name="parts")
    tf.reduce_sum(tf.square(hidden - labels), name="loss")


def unpruned_control_flow():
    v1.disable_control_flow_v2()
    x = placeholder("x")
    y = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.add(x, 1, "inside"), lambda: x)
    tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2), (0, y))
    v1.enable_control_flow_v2()


def decoding():
    numbers = tf.strings.to_number(placeholder("text", [None, 3], tf.string), name="numbers")
    tf.exp(numbers, "y")


def with_variables(resource):
    def build():
        w = v1.get_variable("w", initializer=floats(3, 3)(), use_resource=resource)
        tf.matmul(placeholder("x"), w, name="y")

    return build


def assigned_references():
    v1.disable_control_flow_v2()
    x, total = placeholder("x", [2, 3]), v1.get_variable("total", initializer=floats(4, 3)(), use_resource=False)
    calls = v1.get_variable("calls", initializer=5, use_resource=False)
    steps = [
        lambda: v1.assign(total, total * 0.5),
        lambda: v1.assign_sub(total, tf.ones([4, 3])),
        lambda: v1.scatter_update(total, [3, 0], x),
        lambda: v1.scatter_add(total, [1, 1], x),
        lambda: v1.scatter_sub(total, [2, 0], x),
        lambda: v1.scatter_nd_update(total, [[0, 0], [2, 1], [3, 2]], x[0]),
        lambda: v1.scatter_nd_add(total, [[1], [2]], x),
    ]
    last = x
    for step in steps:
        with tf.control_dependencies([last]):
            last = step()
    tf.identity(last, "y")
    twice = lambda: [count := v1.assign_add(calls, 1) * 1, count * 2]  # noqa: E731
    tf.add(*tf.cond(x[0, 0] > 0, twice, lambda: [tf.constant(-1), tf.constant(-2)]), "count")
    v1.enable_control_flow_v2()


def constants():
    types = [tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.bool, tf.int8, tf.int16, tf.int32, tf.int64]
    types += [tf.uint8, tf.uint16, tf.uint32, tf.uint64]
    # Elements are listed where there is one, and where the last is repeated.
    forms = [([3], []), ([3], [2, 2]), ([1, 0, 5], [2, 3]), ([1, 0, 5, 7], [2, 2]), ([], [0, 2])]
    made = []
    for dtype in types:
        for values, shape in forms:
            stored = tf.make_tensor_proto(np.array(values).astype(dtype.as_numpy_dtype), dtype, shape)
            attributes = {"value": v1.AttrValue(tensor=stored), "dtype": v1.AttrValue(type=dtype.as_datatype_enum)}
            made.append(v1.get_default_graph().create_op("Const", [], [dtype], attrs=attributes).outputs[0])
    return [tf.concat([tf.reshape(x, [-1]) for x in made if x.dtype == dtype], 0) for dtype in types]


def passing_on(x):
    raw = tf.raw_ops
    with tf.control_dependencies([tf.print("x is", x, tf.strings.join([tf.as_string(x[0])] * 2)), tf.no_op()]):
        x = raw.PreventGradient(input=tf.stop_gradient(tf.ensure_shape(x, [3])))
    x = raw.DeepCopy(x=raw.Snapshot(input=raw.GuaranteeConst(input=v1.Print(x, [x], "x", first_n=0))))
    return tf.identity_n([x, -x])


def old_function(x):
    w = weights(3)

    @old_functions.Defun(tf.float32)
    def twice(x):
        return x * w, x + x

    return twice(x)


def deep(x):
    """Far deeper than a walk that recurses could go. `lengthen` adds the depth, which Python is slow to build."""
    return tf.negative(x, "first")


def lengthen(graph_def, depth=30_000):
    names = ["first", *(f"{i}" for i in range(depth))]
    for before, name in itertools.pairwise(names):
        graph_def.node.add(name=name, op="Identity", input=[before])
    next(node for node in graph_def.node if node.name == "y0").input[0] = names[-1]


def with_cycle(graph_def):
    next(node for node in graph_def.node if node.name == "first").input[0] = "y0"


def recursive(graph_def):
    function = graph_def.library.function[0]
    function.node_def[0].op = function.signature.name


def reads_no_such_output(operator):
    """Only if Kiln knows the names of an operator's outputs can it tell that this is none of them."""

    def edit(graph_def):
        function = graph_def.library.function[0]
        function.node_def.add(name="probe", op=operator)
        function.node_def[0].input[0] = "probe:nonsense:0"

    return graph_case(old_function, floats(3), edit=edit, refusal=f'"nonsense", which {operator} does not have')


def unlisted_assignment():
    total = v1.get_variable("total", initializer=floats(3)(), use_resource=True)

    @old_functions.Defun(tf.float32)
    def accumulate(x):
        total.assign_add(x, read_value=False)
        return -x

    with tf.control_dependencies([accumulate(placeholder("x", [3]))]):
        tf.identity(total.read_value(), "y")


def with_other_weights(make):
    def remake(folder):
        whole_graph(lambda: v1.get_variable("w", [4, 3]), {}, [], checkpoint="other", runs=0)(folder)
        return make(folder)

    return remake


def carried_by_hand():
    for name, first in ("zeros", 0.0), ("ones", 1.0):
        tf.add(
            v1.placeholder_with_default(tf.fill([3], first), [3], name), placeholder(f"x_{name}", [3]), f"next_{name}"
        )


def before_scalars(graph_def):
    graph_def.versions.producer = 21


def cases():
    x, square = floats(2, 3), floats(3, 3)
    both, parts = {"x": x, "labels": x}, ["parts", "parts:1", "parts:2"]
    yield "default_outputs", whole_graph(small_network, both, [*parts, "loss"], counts=True)
    yield "text", whole_graph(small_network, both, [*parts, "loss"], text=True)
    yield "pruned", whole_graph(small_network, {"x": x}, ["parts:2", "hidden:0"], outputs=["parts:2", "hidden:0"])
    yield "cut_inside", whole_graph(small_network, {"product": x}, ["parts"], inputs=["product"], outputs=["parts"])
    yield (
        "cut_at_constant",
        whole_graph(small_network, {"w": square, "x": x}, ["hidden"], inputs=["w"], outputs=["hidden"]),
    )
    reshaped = {"shapes": {"x:0": [2, 3], "scale": []}, "outputs": ["scaled"]}
    yield "default_replaced", whole_graph(small_network, {"scale": floats(), "x": x}, ["scaled"], **reshaped)
    yield "no_such_tensor", whole_graph(small_network, {}, [], outputs=["hiden"], refusal='no tensor named "hiden"')
    yield "no_such_output", whole_graph(small_network, {}, [], outputs=["parts:3"], refusal="no output 3")
    yield "no_signatures", whole_graph(small_network, {}, [], signature="serve", refusal="a GraphDef has none")
    ends = ["while/Exit", "while/Exit_1"]
    yield "unpruned_control_flow", whole_graph(unpruned_control_flow, {"x": x}, ends, runs=4)
    inside = {"outputs": ["cond/inside"], "refusal": "inside a branch or a loop"}
    yield "output_inside_a_branch", whole_graph(unpruned_control_flow, {}, [], **inside)
    yield "string_input", whole_graph(decoding, {}, [], refusal=r'"text": its type is string.*\n.*inputs=')
    yield "cut_after_decoding", whole_graph(decoding, {"numbers": x}, ["y"], inputs=["numbers"])

    for name, resource in ("reference", False), ("resource", True):
        build = with_variables(resource)
        yield f"{name}_beside", whole_graph(build, {"x": x}, ["y"], checkpoint="model.ckpt", counts=True)
        yield f"{name}_missing", whole_graph(build, {"x": x}, ["y"], refusal=r"no checkpoint.*\n.*weights=")
    for name, given in ("prefix", "/model"), ("index", "/model.index"), ("folder", ""):
        elsewhere = {"checkpoint": "saved/model", "weights": f"saved{given}"}
        yield f"weights_as_{name}", whole_graph(with_variables(False), {"x": x}, ["y"], text=True, **elsewhere)
    assigned = {"checkpoint": "model", "runs": 5, "counts": True, "outputs": ["y", "count"]}
    yield "assigned_references", whole_graph(assigned_references, {"x": x}, ["y", "count"], **assigned)

    yield "constants", graph_case(constants)
    yield "passing_on", graph_case(passing_on, floats(3))
    yield "old_function", graph_case(old_function, floats(3))
    yield "recursive_function", graph_case(old_function, floats(3), edit=recursive, refusal="recursive")
    yield "deep", graph_case(deep, x, edit=lengthen)
    yield "cycle", graph_case(deep, x, edit=with_cycle, outputs=["y0"], refusal="has a cycle")
    yield "old_placeholder", graph_case(deep, floats(), edit=before_scalars, refusal="declares no shape")
    yield (
        "unlisted_assignment",
        whole_graph(unlisted_assignment, {"x": floats(3)}, ["y"], checkpoint="model", runs=3, outputs=["y"]),
    )
    misfit = r'"w" is float32\[3, 3\], but the checkpoint has float32\[4, 3\]'
    yield "other_weights", with_other_weights(whole_graph(with_variables(True), {}, [], refusal=misfit))
    yield (
        "defaults",
        whole_graph(carried_by_hand, {"x_zeros": floats(3), "x_ones": floats(3)}, ["next_zeros", "next_ones"]),
    )
    for operator in sorted(operators("tensorflow")):
        definition = op_def_registry.get(operator)
        if definition and len(definition.output_arg) > 1 and not operator.startswith("Ref"):
            yield f"output_names_{operator}", reads_no_such_output(operator)
