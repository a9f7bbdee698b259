"""`kiln verify`, and turning passes off. The blame for a faulty pass is tested in tests/verify."""

import json
import re
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import kiln
from tests.support import models
from tests.support.command import KILN, RESULTS_DIFFER, UNSUPPORTED, refusal, succeed
from tests.support.onnx_cases import assert_right, f32, floats, i64, make_model, node

X, W = floats(4, 3), floats(3, 500)
Y = np.maximum(X @ W, 0)


@pytest.fixture(autouse=True)
def layer_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    onnx.save(make_model(nodes, {"x": X}, weights={"w": W}, shapes={"x": ["batch", 3]}), "model.onnx")
    np.savez("in.npz", x=X)
    np.savez("right.npz", y=Y)
    np.savez("wrong.npz", y=Y + 1)


def mismatch(*words):
    result = subprocess.run([KILN, "verify", *words], capture_output=True, text=True)
    assert result.returncode == RESULTS_DIFFER, result.stderr
    return result.stdout


def write_data_set(number, inputs, outputs):
    folder = Path(f"test_data_set_{number}")
    folder.mkdir()
    for kind, arrays in {"input": inputs, "output": outputs}.items():
        for index, (name, array) in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{kind}_{index}.pb")


def test_compiled_code_is_compared_with_the_interpreter():
    result = succeed("verify", "model.onnx", "--dim", "batch=5")
    assert result.stdout == 'output "y" matches the interpreter\n'
    assert 'random (seed 0): "x" float32[5, 3]' in result.stderr
    run = {"name": None, "against": "interpreter", "random_inputs": False, "matches": True, "failure": None}
    assert json.loads(succeed("verify", "model.onnx", "--inputs", "in.npz", "--json").stdout) == {
        **{"schema_version": 1, "matches": True, "weights_checked": False, "fault": None},
        "runs": [run | {"outputs": [{"name": "y", "difference": None}]}],
    }


def test_an_input_that_is_overwritten_is_the_same_for_both(tmp_path):
    succeed("verify", models.accumulate(tmp_path))


def test_the_first_node_that_differs_is_named():
    # Compiled code flushes denormals, and the interpreter does not.
    steps = [("Neg", "x", "a"), ("Mul", "a large", "b"), ("Abs", "b", "c"), ("Neg", "c", "y")]
    nodes = [node(*step, name=f"step {index}") for index, step in enumerate(steps)]
    onnx.save(make_model(nodes, {"x": f32(0)}, weights={"large": f32(1e38)}), "model.onnx")
    np.savez("in.npz", x=f32(1e-40))
    lines = mismatch("model.onnx", "--inputs", "in.npz").splitlines()
    assert lines[0].startswith('output "y" differs from the interpreter: 1 of 1 elements is wrong; at [0] it is')
    assert lines[1:] == ['the first node that differs is "step 1"', "the fault is in lowering or code generation"]
    report = json.loads(mismatch("model.onnx", "--inputs", "in.npz", "--json"))
    assert (report["matches"], report["fault"]) == (False, {"stage": "lowering", "node": "step 1", "pass": None})


@pytest.mark.parametrize("model", [["model.onnx"], ["model.onnx", "--target", "reference"], ["model.kiln"]], ids=str)
def test_expected_outputs_come_from_an_archive(model):
    succeed("compile", "model.onnx", "-o", "model.kiln")
    words = [*model, "--inputs", "in.npz", "--expected"]
    assert 'output "y" matches what is expected' in succeed("verify", *words, "right.npz").stdout
    report = mismatch(*words, "wrong.npz")
    assert "2000 of 2000 elements are wrong" in report
    assert ("the fault is in the import or in the expected outputs" in report) == (model == ["model.onnx"])


@pytest.mark.parametrize(
    ("actual", "right", "wrong"),
    [
        (f32(100, 0), f32(100, 0.009), f32(100, 0.011)),
        (f32(-1e38, 1), f32(-1e38, 1.00001), f32(-1e38, 1.001)),
        (f32(np.nan, 1), f32(np.nan, 1), f32(1, 1)),
        (f32(1, 1), f32(1, 1), f32(np.nan, 1)),
        (f32(np.inf, 1), f32(np.inf, 1), f32(-np.inf, 1)),
        (i64(2**60, 1), i64(2**60, 1), i64(2**60 + 1, 1)),
        (f32(1, 1), f32(1, 1), f32([1, 1])),
        (f32(1, 1), f32(1, 1), np.ones(2)),
    ],
    ids=["tolerance", "mask", "nan", "missing nan", "infinity", "integer", "shape", "type"],
)
def test_what_counts_as_a_match(actual, right, wrong, tmp_path):
    words = [models.identity(tmp_path, actual.dtype, actual.shape), "--inputs", "in.npz", "--expected"]
    np.savez("in.npz", x=actual)
    np.savez("right.npz", y=right)
    np.savez("wrong.npz", y=wrong)
    succeed("verify", *words, "right.npz")
    mismatch(*words, "wrong.npz")


def test_each_data_set_of_a_test_folder_is_run():
    write_data_set(0, [("x", X)], [("y", Y)])
    write_data_set(1, [("", X[:1])], [("stale", Y[:1])])
    write_data_set(2, [("x", X)], [])
    assert succeed("verify", ".").stdout.splitlines() == [
        '"test_data_set_0": output "y" matches what is expected',
        '"test_data_set_1": output "y" matches what is expected',
        '"test_data_set_2": output "y" matches the interpreter',
    ]
    write_data_set(3, [("x", X)], [("y", -Y)])
    assert '"test_data_set_3": output "y" differs' in mismatch("model.onnx", "--expected", ".")


def test_an_input_that_was_made_constant_is_left_out_of_a_data_set():
    onnx.save(make_model([node("Unsqueeze", "x axes", "y")], {"x": X, "axes": i64(0)}), "model.onnx")
    write_data_set(0, [("x", X), ("axes", i64(0))], [("y", X[None])])
    succeed("verify", ".", "--const", "axes=[0]")
    write_data_set(1, [("", X), ("", i64(0))], [("y", X[None])])
    assert "must have that input's name" in refusal("verify", ".", "--const", "axes=[0]")


def test_a_single_output_may_be_expected_in_an_npy_file():
    words = ["model.onnx", "--inputs", "in.npz", "--expected", "y.npy"]
    np.save("y.npy", Y)
    assert succeed("verify", *words).stdout == 'output "y" matches what is expected\n'
    np.save("y.npy", Y + 1)
    assert 'output "y" differs' in mismatch(*words)
    onnx.save(make_model([node("Neg", "x", "y"), node("Abs", "x", "z")], {"x": X}, outputs=["y", "z"]), "model.onnx")
    assert "the model has 2 outputs" in refusal("verify", *words)


def test_a_model_that_fails_where_outputs_are_expected_differs():
    onnx.save(make_model([node("Gather", "w x", "y")], {"x": i64(0)}, weights={"w": W}), "model.onnx")
    succeed("compile", "model.onnx", "-o", "model.kiln")
    np.savez("in.npz", x=i64(3))
    for model in ("model.kiln", "model.onnx"):
        assert "the model fails: " in mismatch(model, "--inputs", "in.npz", "--expected", "right.npz")
    assert "index 3" in refusal("verify", "model.onnx", "--inputs", "in.npz")


def test_no_pass_is_blamed_for_random_numbers():
    nodes = [node("RandomUniformLike", "x", "noise", name="draw"), node("Mul", "noise x", "y")]
    onnx.save(make_model(nodes, {"x": X}), "model.onnx")
    assert mismatch("model.onnx").splitlines()[1].startswith('node "draw" draws random numbers without a seed')
    assert json.loads(mismatch("model.onnx", "--json"))["fault"] == {"stage": "random", "node": "draw", "pass": None}
    np.savez("in.npz", x=0 * X)
    succeed("verify", "model.onnx", "--inputs", "in.npz")


def test_an_expected_output_may_have_a_type_that_numpy_lacks():
    onnx.save(make_model([node("Cast", "x", "y", to=onnx.TensorProto.FLOAT8E4M3FN)], {"x": X}), "model.onnx")
    np.savez("right.npz", y=X.astype(ml_dtypes.float8_e4m3fn))
    np.savez("wrong.npz", y=(2 * X).astype(ml_dtypes.float8_e4m3fn))
    succeed("verify", "model.onnx", "--inputs", "in.npz", "--expected", "right.npz")
    assert "elements are wrong" in mismatch("model.onnx", "--inputs", "in.npz", "--expected", "wrong.npz")


def test_a_sequence_is_expected_in_an_archive_and_not_in_a_test_folder():
    onnx.save(make_model([node("SequenceConstruct", "x x", "y")], {"x": X}), "model.onnx")
    write_data_set(0, [("x", X)], [])
    succeed("verify", ".")
    Path("test_data_set_0/output_0.pb").write_bytes(numpy_helper.from_list([X, X], "y").SerializeToString())
    assert 'give it and "y.shapes" in an .npz' in refusal("verify", ".", code=UNSUPPORTED)
    np.savez("right.npz", y=np.tile(X.ravel(), 2), **{"y.shapes": i64(X.shape, X.shape)})
    succeed("verify", "model.onnx", "--inputs", "in.npz", "--expected", "right.npz")


def test_the_weights_of_an_artifact_are_checked():
    succeed("compile", "model.onnx", "-o", "model.kiln")
    assert succeed("verify", "model.kiln").stdout.splitlines() == [
        "the weights match their checksum",
        "no results were compared: an artifact needs --expected for that",
    ]
    contents = bytearray(Path("model.kiln").read_bytes())
    contents[contents.index(W[0, :2].tobytes())] ^= 1
    Path("model.kiln").write_bytes(contents)
    succeed("run", "model.kiln")
    assert "its weights do not match their checksum" in refusal("verify", "model.kiln")


def test_what_cannot_be_compared_is_refused():
    succeed("compile", "model.onnx", "-o", "model.kiln")
    np.savez("other.npz", z=Y)
    assert "add --expected" in refusal("verify", "model.kiln", "--inputs", "in.npz")
    assert "needs expected outputs" in refusal("verify", "model.onnx", "--target", "reference")
    assert 'input "x"' in refusal("verify", "model.onnx", "--expected", "right.npz")
    assert 'no output "z"' in refusal("verify", "model.onnx", "--inputs", "in.npz", "--expected", "other.npz")
    assert "is not an ONNX test folder" in refusal("verify", ".")
    write_data_set(0, [("x", X), ("x", X)], [])
    assert "has its own inputs" in refusal("verify", ".", "--inputs", "in.npz")
    assert "more than the model's 1 input" in refusal("verify", ".")
    file = Path("test_data_set_0/input_0.pb")
    file.write_bytes(file.read_bytes()[:-5])
    assert re.search(r'input_0\.pb": .*truncated', refusal("verify", "."))


def pass_names():
    return refusal("run", "model.onnx", "--disable-pass", "nothing").split("the passes are ")[1].strip().split(", ")


def test_each_pass_can_be_turned_off_and_the_answer_stays():
    graph = kiln.read(models.EXAMPLE)
    inputs = {port.name: floats(2, *port.shape[1:], low=0, high=1).astype(port.dtype) for port in graph.inputs}
    expected = list(kiln.compile(graph, "reference").run(inputs).values())
    names = pass_names()
    assert {"simplify", "fold_scales", "orient_contractions", "fusion"} <= set(names)
    for index, disabled in enumerate([[name] for name in names] + [names]):
        assert_right(kiln.compile(graph, disable_passes=disabled, dump=f"dump{index}").run(inputs), expected)
        stages = {path.stem.partition("-")[2] for path in Path(f"dump{index}").iterdir()}
        assert set(names) - stages == {*disabled, "fusion"}


def test_without_fusion_each_node_has_a_kernel():
    def kernels(*words):
        return len(json.loads(succeed("inspect", "model.onnx", "--json", *words).stdout)["variants"][0]["kernels"])

    assert (kernels(), kernels("--disable-pass", "fusion")) == (1, 2)


def test_a_pass_that_cannot_be_turned_off_is_refused():
    with pytest.raises(kiln.Error, match=r'no pass "fuse"; the passes are .*simplify.*fusion'):
        kiln.compile("model.onnx", disable_passes=["fuse"])
    with pytest.raises(kiln.Error, match="needs a target that is compiled"):
        kiln.compile("model.onnx", "reference", disable_passes=["fusion"])
    assert "only primitives have code" in refusal("run", "model.onnx", "--disable-pass", "expand_composites")
    succeed("compile", "model.onnx", "-o", "model.kiln")
    assert "needs its source" in refusal("run", "model.kiln", "--disable-pass", "fusion")
