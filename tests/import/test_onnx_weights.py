"""The ways in which a file holds its weights, and the files that are refused."""

import contextlib
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import kiln
from tests.support.models import LFS_POINTER
from tests.support.onnx_cases import floats, make_model, node

W = floats(3, 4)
TYPES = [np.bool_, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
TYPES += [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


def holding(tensor):
    model = make_model([node("Identity", "w", "y")], {})
    model.graph.initializer.append(tensor)
    return model


def weight_of(source, **options):
    return kiln.compile(kiln.read(source, **options), target="reference")()


def write_external(folder, location, **properties):
    """A model whose weight, of W's type, is somewhere else."""
    tensor = onnx.TensorProto(name="w", dims=W.shape, data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **properties}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    path.write_bytes(holding(tensor).SerializeToString())
    return path


@pytest.mark.parametrize("dtype", TYPES)
def test_elements_are_stored_raw_or_one_by_one(dtype):
    values = np.array([0, 1, -3, 100]).astype(dtype)
    listed = helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(values.dtype), values.shape, values)
    assert not listed.raw_data
    for tensor in [listed, numpy_helper.from_array(values, "w")]:
        assert_array_equal(weight_of(holding(tensor).SerializeToString()), values, strict=True)


def test_too_few_elements_are_refused():
    tensor = numpy_helper.from_array(W, "w")
    tensor.dims[0] = 5
    with pytest.raises(kiln.Error, match=r'tensor "w": float32\[5, 4\] takes 80 bytes, but there are 48'):
        kiln.read(holding(tensor).SerializeToString())


def test_weights_are_neither_copied_nor_read(tmp_path):
    megabytes = 64
    onnx.save(holding(numpy_helper.from_array(np.zeros(megabytes << 20, np.uint8), "w")), tmp_path / "large.onnx")
    script = """if True:
        import re, sys, kiln, kiln._compiler
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        graph = kiln.read(sys.argv[1])
        print((peak() - before) // 1024)"""
    grown = subprocess.check_output([sys.executable, "-c", script, tmp_path / "large.onnx"])
    assert int(grown) < megabytes // 4


def test_a_damaged_file_is_read_or_refused():
    nodes = [node("Conv", "x w", "a", pads=[1, 1], strides=[2]), node("Reshape", "a shape", "y")]
    weights = {"w": floats(2, 1, 2), "shape": np.array([0, -1])}
    whole = make_model(nodes, {"x": floats(1, 1, 4)}, weights=weights).SerializeToString()
    for position in range(len(whole)):
        with pytest.raises(kiln.Error):
            kiln.read(whole[:position])
        for byte in [b"\x00", b"\x7f", b"\xff"]:
            with contextlib.suppress(kiln.Error):
                kiln.read(whole[:position] + byte + whole[position + 1 :])


def test_external_data_is_a_range_of_a_file_in_the_models_folder(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(b"odd" + W.tobytes() + b"rest")
    assert_array_equal(weight_of(write_external(tmp_path, "data/w.bin", offset=3, length=W.nbytes)), W)
    assert_array_equal(weight_of(write_external(tmp_path, "data/w.bin", offset=3)), W)


def test_weights_names_another_folder_or_file(tmp_path):
    path = write_external(tmp_path / "model", "w.bin")
    (tmp_path / "w.bin").write_bytes(W.tobytes())
    (tmp_path / "renamed").write_bytes((-W).tobytes())
    assert_array_equal(weight_of(path, weights=tmp_path), W)
    assert_array_equal(weight_of(path.read_bytes(), weights=tmp_path / "renamed"), -W)
    with pytest.raises(kiln.Error, match=r"model/w\.bin.*No such file"):
        kiln.read(path)
    with pytest.raises(kiln.Error, match="a model in memory has no folder"):
        kiln.read(path.read_bytes())


def test_external_data_outside_the_models_folder_is_refused(tmp_path):
    outside = tmp_path / "model.bin"
    outside.write_bytes(W.tobytes())
    for location in [outside, "../model.bin", "sub/../../model.bin"]:
        with pytest.raises(kiln.Error, match="must be a relative path"):
            kiln.read(write_external(tmp_path / "model", location))
    (tmp_path / "model/link").symlink_to(outside)
    with pytest.raises(kiln.Error, match="outside the model's folder"):
        kiln.read(write_external(tmp_path / "model", "link"))


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"offset": 1}, "pass the end"),
        ({"offset": 2**64 - 1}, "pass the end"),
        ({"length": 49}, "pass the end"),
        ({"length": 44}, "takes 48 bytes"),
        ({"offset": -1}, "not a number of bytes"),
    ],
)
def test_a_wrong_range_of_external_data_is_refused(properties, cause, tmp_path):
    (tmp_path / "w.bin").write_bytes(W.tobytes())
    with pytest.raises(kiln.Error, match=cause):
        kiln.read(write_external(tmp_path, "w.bin", **properties))


def test_a_model_and_its_data_may_both_be_links_into_a_folder_of_blobs(tmp_path):
    write_external(tmp_path / "blobs", "w.bin").rename(tmp_path / "blobs/1a")
    (tmp_path / "blobs/2b").write_bytes(W.tobytes())
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/1a")
    (snapshot / "w.bin").symlink_to("../../blobs/2b")
    assert_array_equal(weight_of(snapshot / "model.onnx"), W)


def test_a_git_lfs_pointer_is_not_taken_for_weights(tmp_path):
    (tmp_path / "w.bin").write_text(LFS_POINTER)
    with pytest.raises(kiln.Error, match=r'w\.bin": it is a Git LFS pointer'):
        kiln.read(write_external(tmp_path, "w.bin", length=W.nbytes))
