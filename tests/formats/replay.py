"""Runs a saved case in Kiln."""

import numpy as np
import pytest

import kiln
from bench.accuracy import tensor_error
from tests.formats.case import Case


def expect_close(name, found, expected, steps):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), (
        f"{name!r} is {found.dtype}{list(found.shape)}, not {expected.dtype}{list(expected.shape)}"
    )
    if steps and expected.dtype.kind in "iu":
        error = np.abs(found.astype(np.int64) - expected).max(initial=0) / steps
    else:
        error = tensor_error(found, expected)
    assert error <= 1, f"{name!r} is {error:.3g} tolerances off: {found.ravel()[:8]}, not {expected.ravel()[:8]}"


def run(case, folder, target):
    options = case.options | ({"weights": folder / case.options["weights"]} if "weights" in case.options else {})
    model = kiln.compile(kiln.read(folder / case.model, **options), target=target, threads=1)
    for inputs, expected in case.runs:
        found = model.run(inputs)
        assert list(found) == list(expected), f"the outputs are {list(found)}, not {list(expected)}"
        for name in expected:
            expect_close(name, found[name], expected[name], case.steps)


def replay(folder, target="host"):
    case = Case.load(folder)
    if case.refusal:
        with pytest.raises(kiln.Error, match=case.refusal):
            run(case, folder, target)
    else:
        assert case.runs, "the case compares nothing"
        run(case, folder, target)
