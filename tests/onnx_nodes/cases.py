"""The node tests of the installed onnx package, and how one is run."""

import functools
import os
import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from kiln import onnx_backend


@dataclass(frozen=True)
class Case:
    """A value is an array, a list of values, or None."""

    model: onnx.ModelProto
    inputs: list
    outputs: list
    rtol: float
    atol: float


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(element) for element in value]
    return None if value is None else np.asarray(value)


def generate():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        tests = collect_testcases()
    for test in sorted(tests, key=lambda test: test.name):
        ((inputs, outputs),) = test.data_sets
        case = Case(test.model, plain(list(inputs)), plain(list(outputs)), test.rtol, test.atol)
        yield test.name.removeprefix("test_"), case


@functools.cache
def pickled_cases():
    """The package computes its cases, which takes 20 seconds, so they are kept."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "kiln" / "node-tests" / f"onnx-{onnx.__version__}-numpy-{np.__version__}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps({name: pickle.dumps(vars(case)) for name, case in generate()}))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def names():
    return list(pickled_cases())


def load(name):
    return Case(**pickle.loads(pickled_cases()[name]))


def assert_similar(actual, expected, rtol, atol):
    """The rule of onnx.backend.test.Runner, which cannot itself compare an absent optional or an empty sequence."""
    if expected is None:
        assert actual is None, f"expected no value, not {actual!r}"
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"expected a list, not {actual!r}"
        assert len(actual) == len(expected), f"expected {len(expected)} values, not {len(actual)}"
        for one, other in zip(actual, expected, strict=True):
            assert_similar(one, other, rtol, atol)
    else:
        assert isinstance(actual, np.ndarray), f"expected an array, not {actual!r}"
        found, wanted = (f"{array.dtype}{list(array.shape)}" for array in (actual, expected))
        assert found == wanted, f"expected {wanted}, not {found}"
        if expected.dtype.name == "bfloat16":
            actual, expected, rtol = actual.astype(np.float32), expected.astype(np.float32), max(rtol, 2**-6)
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def check(case):
    outputs = onnx_backend.prepare(case.model, target="host").run(case.inputs)
    assert_similar(list(outputs), case.outputs, case.rtol, case.atol)
