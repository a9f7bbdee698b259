"""Shapes that a model computes become dimensions, so the types of its outputs are in terms of its inputs'."""

import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

import kiln
from tests.support.onnx_cases import assert_matches, every_target, f32, floats, i64, make_model, node

SHAPES = {"x": ["batch", "length", 6]}
INPUTS = [{"x": floats(2, 5, 6)}, {"x": floats(1, 1, 6)}, {"x": floats(3, 8, 6)}]
WEIGHTS = {
    **{str(number): np.int64(number) for number in [0, 1, 2, 3]},
    **{f"[{number}]": i64(number) for number in [-1, 0, 1, 2, 3]},
    "end": i64(2**63 - 1),
    "table": floats(8, 6),
}
SIZES = [
    node("Shape", "x", "shape"),
    node("Gather", "shape 1", "length"),
    node("Unsqueeze", "length [0]", "[length]"),
    node("Slice", "shape [0] [1]", "[batch]"),
]
POSITIONS = [node("Slice", "table [0] [length]", "positions"), node("Add", "x positions", "y")]


def model_of(nodes, **weights):
    return make_model(SIZES + nodes, INPUTS[0], weights=WEIGHTS | weights, shapes=SHAPES)


def reshaped(sizes):
    return [node("Concat", sizes, "sizes", axis=0), node("Reshape", "x sizes", "y")]


def branch(operator):
    return helper.make_graph([node(operator, "x", operator)], operator, [], [ValueInfoProto(name=operator)])


IDIOMS = {
    "heads": (reshaped("[batch] [length] [-1] [3]"), ("batch", "length", 2, 3)),
    "rows": (reshaped("[-1] [3]"), ("2*batch*length", 3)),
    "zero_copies": (reshaped("[0] [-1]"), ("batch", "6*length")),
    "arithmetic": (
        [node("Size", "x", "size"), node("Div", "size [3]", "third"), *reshaped("third [3]")],
        ("2*batch*length", 3),
    ),
    "product": ([node("ReduceProd", "shape", "size"), *reshaped("size")], ("6*batch*length",)),
    "int32": (
        [
            node("Cast", "[length]", "narrow", to=TensorProto.INT32),
            node("Cast", "narrow", "wide", to=TensorProto.INT64),
            *reshaped("wide [-1]"),
        ],
        ("length", "6*batch"),
    ),
    "position_table": (POSITIONS, ("batch", "length", 6)),
    "expand_keeping_axes": (
        [
            node("Concat", "[batch] [-1] [-1]", "wanted", axis=0),
            node("ConstantOfShape", "[3]", "ones", value=numpy_helper.from_array(i64(1))),
            node("Mul", "ones [-1]", "kept"),
            node("Equal", "wanted kept", "is_kept"),
            node("Where", "is_kept ones wanted", "sizes"),
            node("Expand", "table sizes", "y"),
        ],
        ("batch", 8, 6),
    ),
    "range": ([node("Add", "length 2", "limit"), node("Range", "2 limit 1", "y")], ("length",)),
    "float_range": (
        [
            *(node("Cast", name, f"{name}.0", to=TensorProto.FLOAT) for name in ["0", "1", "length"]),
            node("Range", "0.0 length.0 1.0", "y"),
        ],
        ("length",),
    ),
    "differences": (
        [
            node("Slice", "x [1] end [1]", "later"),
            node("Slice", "x [0] [-1] [1]", "earlier"),
            node("Sub", "later earlier", "y"),
        ],
        ("batch", "max(length - 1, 0)", 6),
    ),
    "if_on_a_size": (
        [
            node("Gather", "shape 2", "width"),
            node("Greater", "width 3", "wide"),
            node("If", "wide", "y", then_branch=branch("Neg"), else_branch=branch("Abs")),
        ],
        ("batch", "length", 6),
    ),
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_exporters_idiom_gives_a_plain_shape(idiom):
    nodes, shape = IDIOMS[idiom]
    assert kiln.read(model_of(nodes).SerializeToString()).outputs[0].shape == shape


@every_target
@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_exporters_idiom_serves_every_size(idiom, target):
    assert_matches(model_of(IDIOMS[idiom][0]), target, *INPUTS)


@every_target
def test_a_length_beyond_the_position_table_is_an_error(target):
    model = kiln.compile(model_of(POSITIONS).SerializeToString(), target=target)
    with pytest.raises(kiln.Error, match=r"cannot broadcast \[8, 6\] to \[1, 9, 6\]"):
        model(floats(1, 9, 6))


@every_target
@pytest.mark.parametrize("operator", ["Div", "Mod"])
def test_sizes_divide_as_integers_do_at_run_time(operator, target):
    nodes = [
        node("Sub", "[3] [length]", "signed"),
        node(operator, "signed [2]", "result"),
        node("Add", "result [3]", "size"),
        node("ConstantOfShape", "size", "y"),
    ]
    assert_matches(model_of(nodes), target, *INPUTS)


@every_target
def test_a_size_scaled_by_a_fraction_is_found_at_run_time(target):
    nodes = [
        node("Cast", "[length]", "real", to=TensorProto.FLOAT),
        node("Mul", "real factor", "scaled"),
        node("Cast", "scaled", "size", to=TensorProto.INT64),
        node("ConstantOfShape", "size", "y"),
    ]
    assert_matches(model_of(nodes, factor=f32(1.7)), target, *INPUTS)


@every_target
def test_one_compilation_serves_every_shape_given_at_run_time(target):
    input_sets = [{"x": floats(4, 6), "shape": i64(*shape)} for shape in [(2, 12), (0, -1), (-1, 3)]]
    assert_matches(make_model([node("Reshape", "x shape", "y")], input_sets[0]), target, *input_sets)


@every_target
def test_a_negative_size_given_at_run_time_is_an_error(target):
    model = make_model([node("ConstantOfShape", "shape", "y")], {"shape": i64(2, 3)})
    compiled = kiln.compile(model.SerializeToString(), target=target)
    assert compiled(i64(2, 0)).shape == (2, 0)
    with pytest.raises(kiln.Error, match='node "y"'):
        compiled(i64(2, -3))


@every_target
def test_squeezing_a_symbolic_extent_of_one_is_an_error(target):
    model = kiln.compile(model_of([node("Squeeze", "x", "y")]).SerializeToString(), target=target)
    assert model(floats(2, 3, 6)).shape == (2, 3, 6)
    with pytest.raises(kiln.Error, match=r"axis 0 of \[1, 3, 6\] can be squeezed only if"):
        model(floats(1, 3, 6))
