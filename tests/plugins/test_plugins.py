"""Back ends and operators, through the public header alone."""

import ctypes
import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import kiln
from bench.accuracy import error, tensor_error
from kiln import Spec, ops
from tests.embedding.programs import IN_THE_BUILD, run
from tests.gpu.target import GPU, kernels_of, strategies_of
from tests.random_onnx.campaign import run_seeds
from tests.random_onnx.engines import run_kiln
from tests.support import models
from tests.support.command import KILN, UNSUPPORTED, refusal, succeed

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def build(source, library, *options):
    subprocess.run(
        ["clang-19", "-shared", "-fPIC", "-I", models.ROOT / "include", source, "-o", library, *options], check=True
    )
    return library


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    library = build(
        Path(__file__).with_name("example_plugin.c"), tmp_path_factory.mktemp("plugin") / "example.so", "-lm"
    )
    kiln.load_plugin(library)
    return library


def onnx_model(text, **weights):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21, "example" : 1]> ' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    return model.SerializeToString()


def delegated_sources(model, folder):
    return [kernel["sources"] for kernel in kernels_of(model, folder) if kernel["strategy"].startswith("back end")]


def test_the_middle_of_a_diamond_is_handed_over(tmp_path):
    text = """diamond (float[n, 8] x) => (float[] y) {
      top = Sigmoid(x)
      first = MatMul(top, w)  biased = Add(first, b)  active = Relu(biased)  second = MatMul(active, v)
      side = Exp(top)
      y = Mul(second, side)
    }"""
    source = onnx_model(text, w=normal(8, 20), b=normal(20), v=normal(20, 8))
    model = kiln.compile(source, backends=["blas"], guard_pages=True)
    assert delegated_sources(model, tmp_path) == [["active", "biased", "first", "second"]]
    for x in (normal(5, 8), normal(1, 8), normal(0, 8), np.full((2, 8), np.nan, np.float32)):
        assert tensor_error(model(x), kiln.compile(source)(x)) <= 1
    assert (
        '"back end blas" for "active", "biased", "first", "second"'
        in succeed("inspect", tmp_path / "model.kiln").stdout
    )
    succeed("run", tmp_path / "model.kiln")


def test_a_region_is_cut_where_it_would_make_a_cycle(plugin, tmp_path):
    text = """g (float[n, 4] x, float[4] b) => (float[] y) {
      a = Tanh(x)  outside = Erf(a)  c = Add(a, outside)  d = Add(b, c)  y = Tanh(d)
    }"""
    model, inputs = kiln.compile(onnx_model(text), backends="counting"), [normal(3, 4), normal(4)]
    assert delegated_sources(model, tmp_path) == [["a"], ["c", "d", "y"]]
    matches_run = ctypes.c_int.in_dll(ctypes.CDLL(plugin), "matches_run")
    matches_run.value = 0
    assert tensor_error(model(*inputs), kiln.compile(onnx_model(text))(*inputs)) <= 1
    assert matches_run.value == 3
    with pytest.raises(kiln.Error, match='the back end "counting" failed: it made a NaN'):
        model(inputs[0] * np.nan, inputs[1])


@pytest.mark.parametrize(
    ("function", "shapes", "is_taken"),
    [
        (lambda a, b: a.T @ b.T, [(5, 3), (4, 5)], True),
        (lambda a, b: a[:, 1:4] @ b, [(2, 6), (3, 4)], True),
        (lambda a, b: (ops.relu(y := a @ b), y), [(2, 3, 5), (2, 5, 4)], True),
        (lambda a, b, c: ops.maximum(a @ b + c, 1), [(3, 5), (5, 4), (3, 1)], True),
        (lambda a, b: a[:, ::2] @ b, [(3, 6), (3, 4)], False),
        (lambda a, b: a.astype("float64") @ b.astype("float64"), [(3, 5), (5, 4)], False),
    ],
)
def test_blas_takes_only_what_it_accepts(function, shapes, is_taken, tmp_path):
    graph = kiln.trace(function, *map(Spec, shapes))
    model, inputs = kiln.compile(graph, backends=["blas"]), {port.name: normal(*port.shape) for port in graph.inputs}
    assert ("back end blas" in strategies_of(model, tmp_path)) == is_taken
    assert error(model.run(inputs), kiln.compile(graph, "reference").run(inputs)) <= 1


def with_blas(model, feeds):
    return run_kiln(model, feeds, backends=["blas"], guard_pages=True)


def test_random_graphs_are_right_with_blas():
    assert all(verdict.passed for verdict in run_seeds(range(300, 340), engines_for=lambda _: [with_blas]))


def test_the_example_builds_alone(tmp_path):
    library = build(models.ROOT / "backends/blas.c", tmp_path / "mine.so", "-lblas")
    report = json.loads(succeed("verify", models.EXAMPLE, "--plugin", library, "--backend", "blas", "--json").stdout)
    assert report["matches"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"backends": ["absent"]}, 'there is no back end "absent"'),
        ({"backends": ["blas"], "target": GPU}, 'is for "cpu", and not for the target'),
        ({"backends": ["blas"], "target": "reference"}, "backends needs a target that is compiled"),
        ({"backends": ["confused"]}, 'has the pattern "add matmul"'),
    ],
)
def test_a_back_end_that_cannot_serve_is_refused(options, words, plugin):
    with pytest.raises(kiln.Error, match=words):
        kiln.compile(models.EXAMPLE, **options)


REPEAT = """g (float[n, 3] x) => (float[] y, float[] z) {
  e = Exp(x)  r, s = example.Repeat <times = 2, scale = 0.5> (e)  y = Neg(r)  z = Add(s, s)
}"""


@pytest.mark.parametrize("target", ["host", "reference", GPU])
def test_an_operator_of_a_plugin_runs_on_any_target(target, plugin):
    model, x = kiln.compile(onnx_model(REPEAT), target), normal(4, 3)
    assert model.outputs[1].shape == ("n",)
    assert error(model.run({"x": x}), {"y": -np.exp(x).repeat(2, 0) / 2, "z": 2 * np.exp(x).sum(1)}) <= 1
    with pytest.raises(kiln.Error, match=r'"example\.Repeat" failed: it was given a NaN'):
        model(x * np.nan)


def test_an_operator_may_refuse_a_node(plugin):
    with pytest.raises(kiln.Error, match="it needs an integer named times"):
        kiln.compile(onnx_model(REPEAT.replace("times = 2", 'times = "two"')))


def test_an_artifact_needs_its_plugin_from_the_command_or_from_c(plugin, tmp_path):
    path = tmp_path / "model.kiln"
    kiln.compile(onnx_model(REPEAT), shapes={"x": (1, 3)}).save(path)
    assert 'needs the operator "example.Repeat"' in refusal("run", path, code=UNSUPPORTED)
    succeed("run", path, "--plugin", plugin)
    assert '"plug-in operator" for' in succeed("inspect", path).stdout

    runtime, model, context = ctypes.CDLL(KILN.with_name("libkiln_runtime.so")), ctypes.c_void_p(), ctypes.c_void_p()
    x, shape = (ctypes.c_float * 3)(), (ctypes.c_int64 * 2)(1, 3)
    assert runtime.kiln_model_load(bytes(path), ctypes.byref(model)) == 0
    assert runtime.kiln_context_create(model, 1, ctypes.byref(context)) == 0
    assert runtime.kiln_context_set_input(context, b"x", 11, ctypes.c_size_t(2), shape, x) == 0
    assert runtime.kiln_context_run(context) == UNSUPPORTED
    assert (runtime.kiln_plugin_load(bytes(plugin)), runtime.kiln_context_run(context)) == (0, 0)


@pytest.mark.parametrize("as_option", [False, True])
def test_a_c_program_compiles_and_runs_with_a_plugin_that_it_names_once(as_option, plugin, tmp_path):
    (tmp_path / "model.onnx").write_bytes(onnx_model(REPEAT))
    (tmp_path / "main.cpp").write_text(f"""#include <kiln.hpp>
      int main(int, char** words) {{
        {"" if as_option else "kiln::load_plugin(words[1]);"}
        kiln::compile("model.onnx", "model.kiln", {{{'"--plugin", words[1]' if as_option else ""}}});
        kiln::Context context(kiln::Model("model.kiln"));
        const float x[3] = {{}};
        context.set_input("x", KILN_FLOAT32, {{1, 3}}, x);
        return *static_cast<float*>(context.run()[1].data) != 6;
      }}""")
    run("clang++-19", "main.cpp", *IN_THE_BUILD, "-lkiln_compiler", cwd=tmp_path)
    run("./a.out", plugin, cwd=tmp_path)


def test_a_bad_plugin_is_refused(plugin, tmp_path):
    (tmp_path / "copy.so").write_bytes(plugin.read_bytes())
    kiln.load_plugin(plugin)
    for path, words in [
        (tmp_path / "absent.so", "No such file"),
        (KILN.with_name("libkiln_runtime.so"), "has no kiln_plugin_entry"),
        (tmp_path / "copy.so", 'another plug-in has "counting"'),
    ]:
        with pytest.raises(kiln.Error, match=f"(?s)cannot load the plug-in .*{words}"):
            kiln.load_plugin(path)
