"""kiln.read, and what kiln.compile takes as a source."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import kiln
from tests.support import models

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def shapes_of(ports):
    return {port.name: port.shape for port in ports}


def test_a_graph_describes_its_inputs_and_outputs(tmp_path):
    graph = kiln.read(models.affine(tmp_path))
    assert shapes_of(graph.inputs) == {"x": ("batch", 3), "gain": ()}
    assert graph.outputs == (kiln.Port("y", ("batch", 3), np.dtype("float32")),)


@pytest.mark.parametrize("source_of", [str, lambda path: path, lambda path: path.read_bytes(), kiln.read])
def test_a_source_is_a_path_bytes_or_a_graph(source_of, tmp_path):
    model = kiln.compile(source_of(models.affine(tmp_path)), target="reference")
    assert_array_equal(model(X, np.float32(2)), 3 * X)


def test_shapes_replace_what_the_file_declares(tmp_path):
    graph = kiln.read(models.affine(tmp_path), shapes={"x": (np.int64(5), "width")})
    assert shapes_of(graph.outputs) == {"y": (5, "width")}


def test_compile_gives_a_graph_other_shapes_and_keeps_its_constants(tmp_path):
    graph = kiln.read(models.affine(tmp_path), constants={"gain": 4})
    model = kiln.compile(graph, target="reference", shapes={"x": X.shape})
    assert shapes_of(model.inputs) == {"x": (2, 3)}
    assert shapes_of(graph.inputs) == {"x": ("batch", 3)}
    assert_array_equal(model(X), 5 * X)


def test_outputs_cut_the_graph(tmp_path):
    graph = kiln.read(models.affine(tmp_path), outputs=["scaled"])
    assert_array_equal(kiln.compile(graph, target="reference").run({"x": X, "gain": np.float32(2)})["scaled"], 2 * X)


def test_inputs_cut_the_graph(tmp_path):
    graph = kiln.read(models.affine(tmp_path), inputs=["scaled", "x"], shapes={"scaled": ("batch", 3)})
    assert_array_equal(kiln.compile(graph, target="reference").run({"scaled": X * X, "x": X})["y"], X * X + X)


@pytest.mark.parametrize("shape", [(1, -3), (1, 2.5), (1, ""), ("1", "3"), (None, 3), "1x3", 3])
def test_a_malformed_shape_is_named(shape, tmp_path):
    with pytest.raises(kiln.Error, match="the shape of input 'x'"):
        kiln.read(models.affine(tmp_path), shapes={"x": shape})


def test_a_shape_for_no_input_is_named(tmp_path):
    with pytest.raises(kiln.Error, match='"nothing"'):
        kiln.read(models.affine(tmp_path), shapes={"nothing": (1, 3)})


def test_a_constant_of_no_models_type_is_named(tmp_path):
    with pytest.raises(kiln.Error, match='constant "gain" has type <U4'):
        kiln.read(models.affine(tmp_path), constants={"gain": "high"})


def test_options_are_not_dropped_for_the_irs_text(tmp_path):
    with pytest.raises(kiln.Error, match="cannot be changed"):
        kiln.read(models.scale(tmp_path), shapes={"x": (1, 3)})


def test_an_unsupported_operator_is_named(tmp_path):
    with pytest.raises(kiln.Error, match="Frobnicate"):
        kiln.read(models.unsupported(tmp_path))


@pytest.mark.parametrize("open_model", [kiln.read, kiln.compile, kiln.load])
def test_a_missing_file_a_folder_and_an_empty_file_are_named(open_model, tmp_path):
    (tmp_path / "empty").touch()
    for name, cause in [("absent", "No such file"), (".", "it is a folder"), ("empty", "is empty")]:
        with pytest.raises(kiln.Error, match=f'"{tmp_path / name}": .*{cause}'):
            open_model(tmp_path / name)


@pytest.mark.parametrize("content", [b"Dear diary,\n", b"\x89PNG\r\n\x1a\n" + bytes(64)], ids=["text", "png"])
def test_a_foreign_file_is_named(content, tmp_path):
    (tmp_path / "foreign.onnx").write_bytes(content)
    with pytest.raises(kiln.Error, match=r"foreign\.onnx.* not a"):
        kiln.read(tmp_path / "foreign.onnx")
    with pytest.raises(kiln.Error, match="not a"):
        kiln.compile(content)


def test_a_truncated_model_is_named(tmp_path):
    whole = models.EXAMPLE.read_bytes()
    (tmp_path / "half.onnx").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(kiln.Error, match=r"half\.onnx.*truncated"):
        kiln.read(tmp_path / "half.onnx")


@pytest.mark.parametrize("shapes", [(1, 3), [("x", (1, 3))], "x=1x3", np.array([1, 3]), ()], ids=repr)
def test_shapes_that_are_no_mapping_are_refused(shapes, tmp_path):
    path = models.affine(tmp_path)
    for source in [path, kiln.read(path)]:
        with pytest.raises(kiln.Error, match="shapes must be a dict by input name"):
            kiln.compile(source, shapes=shapes)


def test_a_source_of_the_wrong_type_is_told_what_to_pass(tmp_path):
    with pytest.raises(kiln.Error, match=r"ModelProto: pass its \.SerializeToString\(\)"):
        kiln.compile(onnx.load(models.affine(tmp_path)))
    with pytest.raises(kiln.Error, match="its path or its bytes, not as NoneType"):
        kiln.compile(None)
    with pytest.raises(kiln.Error, match="the path of an artifact, not bytes"):
        kiln.load(b"KILN\0")
