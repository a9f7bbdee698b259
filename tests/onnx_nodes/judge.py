"""Runs one case, and says what became of it."""

from dataclasses import dataclass

import numpy as np

import kiln
from tests.onnx_nodes import cases
from tests.onnx_nodes.cases import Kind
from tests.onnx_nodes.forms import FORMS


@dataclass(frozen=True)
class Outcome:
    """A fault is a crash or an internal error, which no list excuses."""

    failure: str | None = None
    is_fault: bool = False
    is_skipped: bool = False


def assert_similar(actual, expected, tolerances):
    """The rule of onnx.backend.test.Runner, which cannot itself compare an absent optional or an empty sequence.

    Without `tolerances`, only types and shapes are compared.
    """
    if expected is None:
        assert actual is None, f"expected no value, not {actual!r}"
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"expected a list, not {actual!r}"
        assert len(actual) == len(expected), f"expected {len(expected)} values, not {len(actual)}"
        for one, other in zip(actual, expected, strict=True):
            assert_similar(one, other, tolerances)
    else:
        assert isinstance(actual, np.ndarray), f"expected an array, not {actual!r}"
        found, wanted = (f"{array.dtype}{list(array.shape)}" for array in (actual, expected))
        assert found == wanted, f"expected {wanted}, not {found}"
        if tolerances:
            rtol, atol = tolerances
            if expected.dtype.name == "bfloat16":
                actual, expected, rtol = actual.astype(np.float32), expected.astype(np.float32), max(rtol, 2**-6)
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def judge(case, form):
    try:
        outputs = FORMS[form](case)
    except kiln.Error as error:
        is_clear_refusal = "not supported" in str(error) and any(name in str(error) for name in case.refusable)
        return Outcome(None if is_clear_refusal else str(error))
    if outputs is None:
        return Outcome(is_skipped=True)
    if case.kind is Kind.REFUSED:
        return Outcome("it ran, but counts among the cases that Kiln refuses")
    try:
        assert_similar(list(outputs), case.outputs, None if case.kind is Kind.RANDOM else (case.rtol, case.atol))
    except AssertionError as error:
        return Outcome(f"wrong answer: {str(error).strip()}")
    return Outcome()


def native_code(name, form):
    return judge(cases.load(name), form)
