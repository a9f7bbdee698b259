"""Model.run and calls, which behave alike in the interpreter and in native code."""

import ctypes
import functools
import gc
import pickle
import types
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kiln
from tests.support import models

X = np.arange(12, dtype=np.float32).reshape(4, 3)
TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64".split()  # noqa: SIM905


@pytest.fixture(params=["reference", "host"])
def build(request):
    return functools.partial(kiln.compile, target=request.param)


@pytest.fixture
def double(build, tmp_path):
    return build(models.scale(tmp_path))


def test_a_model_describes_its_inputs_and_outputs(double):
    assert double.inputs == (kiln.Port("x", ("batch", 3), np.dtype("float32")),)
    assert double.outputs == (kiln.Port("y", ("batch", 3), np.dtype("float32")),)


def test_run_takes_any_mapping_and_gives_outputs_in_the_models_order(build, tmp_path):
    model = build(models.sum_and_difference(tmp_path))
    outputs = model.run(types.MappingProxyType({"b": X[0], "a": X[3]}))
    assert list(outputs) == ["sum", "difference"]
    assert_array_equal(outputs["sum"], X[3] + X[0], strict=True)
    assert_array_equal(outputs["difference"], X[3] - X[0], strict=True)


def test_a_call_gives_an_array_or_a_tuple(build, double, tmp_path):
    assert_array_equal(double(X), 2 * X, strict=True)
    outputs = build(models.sum_and_difference(tmp_path))(X[3], X[0])
    assert isinstance(outputs, tuple)
    assert_array_equal(outputs, [X[3] + X[0], X[3] - X[0]])


def test_a_symbol_takes_any_size(double):
    for batch in [4, 0, 1]:
        assert_array_equal(double(X[:batch]), 2 * X[:batch], strict=True)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "fortran": np.asfortranarray(X),
    "every_other_row": X[::2],
    "columns": np.arange(24, dtype=np.float32).reshape(4, 6)[:, 1::2],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[1], (5, 3)),
    "big_endian": X.astype(">f4"),
    "misaligned": misaligned(X),
    "read_only": np.frombuffer(X.tobytes(), np.float32).reshape(4, 3),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_right_answer(double, layout):
    assert_array_equal(double(LAYOUTS[layout]), 2 * LAYOUTS[layout], strict=True)


@pytest.mark.parametrize("shape", [(), (2, 3)], ids=["scalar", "matrix"])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_in_and_comes_out(build, dtype, shape, tmp_path):
    x = np.random.default_rng(0).integers(1, 100, shape).astype(dtype)
    y = build(models.identity(tmp_path, dtype, shape))(x)
    assert_array_equal(y, x, strict=True)
    assert not np.shares_memory(x, y)


class Exported:
    """A tensor of another library, which offers DLPack and nothing else."""

    def __init__(self, array, type_code=None):
        self.array, self.type_code = array, type_code

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        if self.type_code is not None:
            signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_uint8.from_address(tensor + 20).value = self.type_code  # after the data, device and rank
        return capsule

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_dlpack_tensors_are_taken(double):
    assert_array_equal(double(Exported(X[::2])), 2 * X[::2])


def test_dlpack_tensors_of_bfloat16_are_taken(build, tmp_path):
    x = X.astype(ml_dtypes.bfloat16).T
    model = build(models.identity(tmp_path, "bfloat16", x.shape))
    assert_array_equal(model(Exported(x.view(np.uint16), type_code=4)), x, strict=True)


def test_outputs_are_writable_and_outlive_later_runs_and_the_model(build, tmp_path):
    model = build(models.scale(tmp_path))
    first, second = model(X), model(-X)
    del model
    gc.collect()
    second += 1
    assert_array_equal(first, 2 * X)
    assert_array_equal(second, 1 - 2 * X)


@pytest.mark.parametrize("step", [1, 2], ids=["dense", "strided"])
def test_an_aliased_output_updates_the_callers_array(build, step, tmp_path):
    total, x = np.ones(4 * step, np.float32)[::step], np.float32([1, 2, 3, 4])
    model = build(models.accumulate(tmp_path))
    model(total, x)
    assert model(total, x) is total
    assert_array_equal(total, [3, 5, 7, 9])


def test_an_input_that_is_updated_must_be_writable_and_unshared(build, tmp_path):
    model, x = build(models.accumulate(tmp_path)), np.ones(4, np.float32)
    with pytest.raises(kiln.Error, match=r"total.* read-only"):
        model(np.broadcast_to(x, 4), x.copy())
    with pytest.raises(kiln.Error, match=r"total.* shares memory"):
        model(x, x)


def test_threads_share_a_model(double):
    def is_right(offset):
        return all(np.array_equal(double(X + offset), 2 * (X + offset)) for _ in range(50))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(8)))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"z": X}, 'there is no input "z"; the model\'s inputs are "x"'),
        ({"x": X, "extra": X}, 'there is no input "extra"'),
        ({}, 'input "x" is missing'),
        ({"x": None}, 'input "x" is missing'),
        ({"x": X.astype(np.float64)}, 'input "x" has type float64, but the model expects float32[batch, 3]'),
        ({"x": X.view(np.int32)}, "has type int32"),
        ({"x": X.astype(np.complex64)}, "has type complex64"),
        ({"x": "text"}, "has type <U4"),
        ({"x": [[1.0], [1.0, 2.0]]}, "cannot be read as an array"),
        ({"x": X.T}, 'input "x" has shape [3, 4], but the model expects float32[batch, 3]'),
        ({"x": X[0]}, "its rank is 1, not 2"),
        (X, "run takes a dict of inputs by name, not ndarray"),
    ],
)
def test_a_wrong_input_is_named_and_the_model_still_works(double, inputs, cause):
    with pytest.raises(kiln.Error) as raised:
        double.run(inputs)
    assert cause in str(raised.value)
    assert_array_equal(double(X), 2 * X)


@pytest.mark.parametrize("count", [0, 2])
def test_a_call_needs_one_array_for_each_input(double, count):
    with pytest.raises(kiln.Error, match=f"wrong number of inputs: {count} instead of 1"):
        double(*[X] * count)


def test_extents_that_share_a_symbol_must_agree(build, tmp_path):
    with pytest.raises(kiln.Error, match='"n" is 2 here, but 3 in input "a"'):
        build(models.sum_and_difference(tmp_path))(X[0], X[0, :2])


def test_calling_with_a_dict_suggests_run(tmp_path):
    with pytest.raises(kiln.Error, match=r"use model\.run"):
        kiln.compile(models.scale(tmp_path), target="reference")({"x": np.ones((1, 3), np.float32)})


def test_pickling_suggests_save(tmp_path):
    with pytest.raises(kiln.Error, match=r"use model\.save"):
        pickle.dumps(kiln.compile(models.scale(tmp_path), target="reference"))
