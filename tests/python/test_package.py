"""The package as a whole: its names, its stubs, and what it brings into a process."""

import ast
import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import kiln
from tests.support import models


def python(*arguments):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_the_public_names_are_these():
    own = {"Error", "Graph", "Model", "Port", "Spec", "Tensor", "compile", "jit", "load", "ops", "read", "trace"}
    own |= {"Trainer", "grad", "optim", "load_plugin", "plan", "rank", "rank_count"}
    borrowed = {"ExecutionMode", "GraphOptimizationLevel", "InferenceSession", "ModelMetadata", "NodeArg", "RunOptions"}
    borrowed |= {"SessionOptions", "get_available_providers", "get_device", "set_default_logger_severity"}
    assert set(kiln.__all__) == own | borrowed
    assert [name for name in vars(kiln) if not name.startswith("_") and name not in kiln.__all__] in (
        [],
        ["onnx_backend"],
    )


def assert_same_names(stub, thing):
    declared = {node.name: node for node in stub.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    declared |= {node.target.id: node for node in stub.body if isinstance(node, ast.AnnAssign)}
    assert declared.keys() - {"__init__"} == {name for name in vars(thing) if not name.startswith("_")}
    for name, node in declared.items():
        member = getattr(thing, name)
        if isinstance(node, ast.ClassDef):
            assert_same_names(node, member)
        elif isinstance(node, ast.FunctionDef) and node.decorator_list:
            assert isinstance(member, property), name
        elif isinstance(node, ast.FunctionDef):
            (bound,) = ast.parse(member.__nb_signature__[0][0] + ": ...").body
            assert len(node.args.posonlyargs + node.args.args) == len(bound.args.posonlyargs + bound.args.args), name


@pytest.mark.parametrize("name", ["_runtime", "_compiler"])
def test_the_stubs_match_the_extension_modules(name):
    stub = Path(kiln.__file__).with_name(f"{name}.pyi")
    assert_same_names(ast.parse(stub.read_text()), importlib.import_module(f"kiln.{name}"))


def test_an_error_can_cross_to_another_process():
    assert type(pickle.loads(pickle.dumps(kiln.Error("cause")))) is kiln.Error


def test_load_never_maps_the_compiler(tmp_path):
    kiln.compile(models.scale(tmp_path)).save(tmp_path / "model.kiln")
    program = f"""
import kiln, numpy
assert kiln.load({str(tmp_path / "model.kiln")!r})(numpy.ones((1, 3), "float32")).sum() == 6
print(open("/proc/self/maps").read())
"""
    maps = python("-c", program).stdout
    assert "/kiln/_runtime." in maps
    assert "/kiln/_compiler." not in maps
    assert "LLVM" not in maps


def test_the_modules_export_nothing_that_could_clash():
    for module in Path(kiln.__file__).parent.glob("_*.so"):
        symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--demangle", module], text=True)
        assert "PyInit_" in symbols
        assert not any(namespace in symbols for namespace in ["llvm::", "google::", "kiln::"])


@pytest.mark.parametrize("order", [("kiln", "onnxruntime"), ("onnxruntime", "kiln")], ids="_then_".join)
def test_the_package_works_beside_onnxruntime(order):
    uses = {
        "kiln": "import kiln\nours = kiln.compile(path).run(inputs)['probabilities']\n",
        "onnxruntime": "import onnxruntime\n(theirs,) = onnxruntime.InferenceSession(path).run(None, inputs)\n",
    }
    program = (
        f"import numpy\npath, inputs = {str(models.EXAMPLE)!r}, dict(numpy.load({str(models.EXAMPLE_INPUTS)!r}))\n"
    )
    program += "".join(uses[name] for name in order * 2)
    python("-c", program + "numpy.testing.assert_allclose(ours, theirs, atol=1e-4)")


def test_a_model_that_is_alive_at_exit_makes_no_noise(tmp_path):
    program = f"""
import kiln, numpy
model = kiln.compile({str(models.scale(tmp_path))!r})
output = model(numpy.ones((1, 3), "float32"))
"""
    assert python("-c", program).stderr == ""
