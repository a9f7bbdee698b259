"""A model's signature, the options that change it, and the errors that name what is wrong with a graph."""

import re

import numpy as np
import pytest
from onnx import TensorProto, helper

import kiln
from tests.support.onnx_cases import assert_matches, declare, every_target, f32, floats, i64, make_model, node

X = floats(2, 3)
W = floats(3, 4)


def read(model, **options):
    return kiln.read(model.SerializeToString(), **options)


def run(graph, **inputs):
    return kiln.compile(graph, target="reference").run(inputs)


def signature(ports):
    return {port.name: port.shape for port in ports}


def refused(text):
    return pytest.raises(kiln.Error, match=re.escape(text))


def layer(shape=("batch", 3)):
    nodes = [node("MatMul", "x w", "product", name="dense"), node("Relu", "product", "y")]
    return make_model(nodes, {"x": X}, weights={"w": W}, shapes={"x": shape})


@every_target
def test_every_output_is_filled_when_it_is_an_input_a_weight_or_another_output(target):
    nodes = [node("Neg", "x", "y"), node("Identity", "y", "z")]
    assert_matches(make_model(nodes, {"x": X}, ["x", "y", "z", "w"], {"w": W}), target, {"x": X})


@every_target
def test_nodes_may_come_in_any_order(target):
    assert_matches(make_model([node("Exp", "a", "y"), node("Neg", "x", "a")], {"x": X}), target, {"x": X})


@every_target
def test_a_chain_of_casts_keeps_each_step(target):
    nodes = [node("Cast", "x", "whole", to=TensorProto.INT32), node("Cast", "whole", "y", to=TensorProto.BOOL)]
    assert_matches(make_model(nodes, {"x": f32(-0.2, 0.1)}), target, {"x": f32(-0.2, 0.1)})


@every_target
def test_zeros_padded_before_a_max_pool_take_part(target):
    nodes = [node("Pad", "x pads", "padded"), node("MaxPool", "padded", "y", kernel_shape=[2])]
    inputs = {"x": floats(1, 1, 4, high=-1)}
    assert_matches(make_model(nodes, inputs, weights={"pads": i64(0, 0, 1, 0, 0, 1)}), target, inputs)


def test_versions_newer_than_any_known_are_read():
    model = layer()
    model.ir_version, model.opset_import[0].version = 99, 99
    assert signature(read(model).outputs) == {"y": ("batch", 4)}


def test_extents_without_a_name_are_separate_symbols():
    model = make_model([node("Neg", "x", "y")], {"x": X}, shapes={"x": [None, -1, "?", "x_0"]})
    assert len(set(read(model).inputs[0].shape)) == 4


def test_a_weight_listed_as_an_input_is_one_only_if_named():
    model = layer()
    model.graph.input.append(declare("w", np.float32, W.shape))
    assert list(signature(read(model).inputs)) == ["x"]
    np.testing.assert_array_equal(run(read(model, inputs=["x", "w"]), x=X, w=0 * W)["y"], np.zeros((2, 4)))


def test_an_input_without_a_rank_needs_a_shape():
    with refused('input "x": the model declares no shape'):
        read(layer(None))
    assert signature(read(layer(None), shapes={"x": (5, 3)}).outputs) == {"y": (5, 4)}


def test_a_cut_has_the_type_that_the_nodes_before_it_give():
    graph = read(layer(), inputs=["product"])
    assert signature(graph.inputs) == {"product": ("batch", 4)}
    np.testing.assert_array_equal(run(graph, product=W)["y"], np.maximum(W, 0))


def test_cuts_leave_unsupported_nodes_out():
    model = make_model([node("Before", "x", "a"), node("Neg", "a", "b"), node("After", "b", "y")], {"x": X})
    model.graph.value_info.append(declare("a", np.float32, X.shape))
    np.testing.assert_array_equal(run(read(model, inputs=["a"], outputs=["b"]), a=X)["b"], -X)


@pytest.mark.parametrize("option", ["inputs", "outputs"])
def test_a_cut_at_no_tensor_is_named(option):
    with refused('no tensor named "nothing"'):
        read(layer(), **{option: ["nothing"]})


def test_an_input_that_decides_an_axis_must_be_bound():
    model = make_model([node("Unsqueeze", "x axes", "y")], {"x": X, "axes": i64(0)})
    with refused('its axes must be known when compiling: bind "axes" with --const or kiln.read(constants=)'):
        read(model)
    graph = read(model, constants={"axes": 1.0})
    assert signature(graph.inputs + graph.outputs) == {"x": (2, 3), "y": (2, 1, 3)}
    with refused('input "axes": it is int64, which cannot hold'):
        read(model, constants={"axes": 1.5})
    with refused('input "axes": it has the shape [1], but the constant has [2]'):
        read(model, constants={"axes": [0, 1]})


def test_a_type_error_names_the_node_and_the_shape_that_was_replaced():
    with refused('node "dense" (MatMul, opset 21): cannot contract [2, 5] with [3, 4]') as error:
        read(layer(), shapes={"x": (2, 5)})
    assert 'input "x" was set to [2, 5] by --shape or shapes=; the model declares [batch, 3]' in str(error.value)


@every_target
def test_an_error_at_run_time_names_the_node(target):
    model = make_model([node("Gather", "w i", "y", name="lookup")], {"i": i64(0)}, weights={"w": W})
    with refused('node "lookup"'):
        kiln.compile(model.SerializeToString(), target=target)(i64(3))


def test_every_unsupported_node_is_listed_at_once():
    nodes = [
        node("Frobnicate", "x", "a", name="first"),
        node("Frobnicate", "a", "b", name="second"),
        node("Relu", "b", "c", name="foreign", domain="com.example"),
        node("Relu", "x", "d", name="sloped", slope=2.0),
        node("Relu", "x x", "e", name="binary"),
        node("Cast", "x", "f", name="text", to=TensorProto.STRING),
        node("LpPool", "image", "g indices", name="pool", kernel_shape=[1]),
        node("Sum", "c d e f indices", "y", name="innocent"),
    ]
    with refused("the model has 7 nodes that Kiln cannot import") as error:
        read(make_model(nodes, {"x": X, "image": floats(1, 1, 2)}))
    assert str(error.value).splitlines()[1:] == [
        '  node "text" (Cast, opset 21): the element type string is not supported',
        '  nodes "first", "second" (Frobnicate, opset 21): this operator is not supported',
        '  node "pool" (LpPool, opset 21): its output 1 is not supported',
        '  node "binary" (Relu, opset 21): its input 1 is not supported',
        '  node "sloped" (Relu, opset 21): the attribute "slope" is not supported',
        '  node "foreign" (com.example.Relu, opset 1): this operator is not supported',
    ]


def test_an_attribute_of_another_opset_is_not_dropped():
    with refused('the attribute "axes" is not supported'):
        read(make_model([node("ReduceSum", "x", "y", axes=[0])], {"x": X}, opset=13))


def test_names_from_a_model_stay_text():
    with pytest.raises(kiln.Error) as error:
        read(make_model([helper.make_node("Clear\x1b[2J", ["x"], ["y"], name="bell\a")], {"x": X}))
    assert not {"\x1b", "\a"} & set(str(error.value))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Neg", "nothing", "y")], 'no tensor named "nothing"'),
        ([node("Neg", "a", "y"), node("Neg", "y", "a")], "depends on a cycle"),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], 'the tensor "y" is computed twice'),
        ([node("Gemm", "x", "y")], "its input 1 is missing"),
        ([node("Concat", "x x", "y")], 'the attribute "axis" is missing'),
        ([node("Softmax", "x", "y", axis=1.0)], 'the attribute "axis": expected an integer, not 1.0'),
        ([node("Softmax", "x", "y", axis=2)], "there is no axis 2"),
        ([node("Reshape", "x rest", "y")], "cannot reshape [2, 3] to [-1, -1]"),
        ([node("GatherND", "rest rest", "y")], "cannot index [2] by [2]"),
        ([node("Split", "x", "y z", num_outputs=3)], "num_outputs must be"),
        ([node("Einsum", "x", "y", equation="ijk->i")], '"ijk->i" does not suit'),
    ],
)
def test_a_malformed_graph_is_named(nodes, cause):
    with refused(cause):
        read(make_model(nodes, {"x": X}, weights={"rest": i64(-1, -1)}))


def reshaped(target, declared=(2, 3)):
    nodes = [node("Reshape", "x target", "y", name="flatten")]
    return make_model(nodes, {"x": X}, weights={"target": np.array(target)}, shapes={"x": declared})


def test_a_new_symbol_that_can_have_only_one_size_is_refused():
    with refused('node "flatten": the model works only if the symbol "rows" is 2'):
        read(reshaped([6]), shapes={"x": ("rows", 3)})


@pytest.mark.parametrize(
    ("target", "declared", "shape"),
    [([-1], (2, 3), ("rows", 3)), ([-1, 2], (2, 3), ("rows", 3)), ([6], (2, 3), ("a", "b")), ([6], ("n", 3), ("n", 3))],
    ids=["any size", "even sizes", "a product", "the model's own"],
)
def test_a_symbol_that_is_free_or_declared_is_kept(target, declared, shape):
    assert signature(read(reshaped(target, declared), shapes={"x": shape}).inputs) == {"x": shape}


@pytest.mark.parametrize(
    ("shape", "hinted"), [(("ma", "_rows", 5), True), ((1, 2, 5), False), (("rows", 5), False)], ids=str
)
def test_words_in_a_shape_of_another_rank_bring_a_hint_at_commas(shape, hinted):
    with refused("the model declares") as error:
        read(layer(), shapes={"x": shape})
    assert ("use commas" in str(error.value)) == hinted


@pytest.mark.parametrize("cut", ["inputs", "outputs"])
def test_a_cut_at_a_node_names_its_outputs(cut):
    with refused('"flatten" names a node, not a tensor; that node computes "y"'):
        read(reshaped([6]), **{cut: ["flatten"]})


def test_a_tensor_may_share_its_name_with_a_node():
    model = reshaped([6])
    model.graph.node[0].name = "y"
    assert signature(read(model, outputs=["y"]).outputs) == {"y": (6,)}
