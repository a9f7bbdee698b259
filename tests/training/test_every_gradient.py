"""Every function of kiln.ops and every operator of the registry, against finite differences."""

import numpy as np
import pytest

from kiln import _compiler, ops
from tests.trace.case import all_cases
from tests.training.differences import check_gradients, gradient_graph, is_float, loss_of_gradients, traced_loss


def inputs_of(case):
    """In float64, and moved off the ties and the kinks that the cases seek out."""
    random = np.random.default_rng(1)

    def smooth(x):
        x = np.nan_to_num(x.astype(np.float64), nan=0.3, posinf=0.7, neginf=-0.7).clip(-20, 20)
        return np.asarray(x * random.uniform(0.98, 0.99, x.shape) + random.uniform(1e-3, 2e-3, x.shape))

    return [smooth(x) if is_float(x) else x for x in case.inputs_and_expected()[0]]


def has_floats(case):
    return all(any(map(is_float, map(np.asarray, side))) for side in case.inputs_and_expected())


# Their results are whole numbers, bools or constants, or tests of their own follow.
WITHOUT_GRADIENT = {
    *[
        "all",
        "any",
        "argmax",
        "argmin",
        "argsort",
        "argwhere",
        "count_nonzero",
        "invert_permutation",
        "nonzero",
        "searchsorted",
        "unravel_index",
    ],
    *[
        "equal",
        "greater",
        "greater_equal",
        "isclose",
        "isfinite",
        "isinf",
        "isnan",
        "less",
        "less_equal",
        "not_equal",
        "signbit",
    ],
    *["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"],
    *["logical_and", "logical_not", "logical_or", "logical_xor", "bitpack", "bitserial_conv2d", "bitserial_dense"],
    *["all_class_nms", "nms", "per_class_nms", "one_hot", "ones_like", "zeros"],
    *["multinomial", "randint", "threefry", "threefry_generate", "threefry_key", "threefry_split"],
    *["bitcast", "quantize", "stop_gradient", "unique"],  # test_grad.py
}
# No float goes into them and comes out, or only the last passes make them.
OPERATORS_WITHOUT_GRADIENT = {"max_pool_positions", "packed", "quantize", "stored"}
# They are read from files, and test_imported.py and tests/full/torch_training.py have them.
OPERATORS_OF_IMPORTS = {"input_companion", "output_companion", "scale_gradient", "state", "update_cache", "variable"}
# These round to a narrow float, which a small step would not get past. All are linear.
ROUNDING = {"asarray", "astype", "dequantize", "normal", "sparse_fill_empty_rows", "sparse_to_dense"}
# It divides by almost nothing, so that every step is a jump.
JUMPING = {"floor_divide-2"}

CASES = [
    case
    for case in all_cases()
    if has_floats(case) and case.operator not in WITHOUT_GRADIENT and case.name not in JUMPING
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_first_and_second_derivatives_match_finite_differences(case):
    inputs = inputs_of(case)
    options = {"step": 0.5, "tolerance": 1e-2} if case.operator in ROUNDING else {}
    symbolic = traced_loss(case.function, inputs, [each.symbolic_shape for each in case.inputs])
    check_gradients(symbolic, inputs, **options)
    check_gradients(loss_of_gradients(traced_loss(case.function, inputs), inputs), inputs, "reference", **options)


def test_every_function_has_a_case():
    assert set(ops.__all__) == {case.operator for case in CASES} | WITHOUT_GRADIENT


def test_every_operator_of_the_registry_has_a_case():
    checked = {"entropy"}  # test_grad.py checks it against its own mask, since two runs draw differently
    for case in CASES:
        graph = traced_loss(case.function, inputs_of(case))
        checked |= _compiler.operators_in(graph._native) | _compiler.operators_in(gradient_graph(graph)._native)
    assert _compiler.all_operators() | {"parameter"} == checked | OPERATORS_WITHOUT_GRADIENT | OPERATORS_OF_IMPORTS
