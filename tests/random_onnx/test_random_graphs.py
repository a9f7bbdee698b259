"""A quick run of the random graphs, and the proof that such a run would see a fault."""

import contextlib
import os
import random
import signal

import onnx
import pytest

from tests.random_onnx.campaign import run_seeds
from tests.random_onnx.check import AGREED, ILL_CONDITIONED, OVERRULED, REPLACED, check, confirm, shrink
from tests.random_onnx.engines import interpreter, onnx_runtime, run_kiln
from tests.random_onnx.graph import Builder, fixed
from tests.random_onnx.operators import random_graph
from tests.support.worker import EngineError, Worker


@pytest.fixture(scope="module")
def worker():
    with contextlib.closing(Worker()) as it:
        yield it


def test_compiled_code_matches_the_interpreter_and_onnx_runtime():
    counts = run_seeds(range(200))
    assert [verdict for verdict in counts if not verdict.passed] == []
    assert counts[AGREED] >= 0.9 * counts.total()


def with_passes_off(model, feeds):
    """The model's bytes choose which."""
    passes = "fold_constants simplify common_subexpressions channels_last absorb_transposes orient_contractions fusion"
    choices = random.Random(model)
    return run_kiln(
        model, feeds, guard_pages=True, disable_passes=[it for it in passes.split() if choices.random() < 0.5]
    )


def test_no_pass_needs_another_to_be_right():
    assert all(verdict.passed for verdict in run_seeds(range(200, 260), engines_for=lambda _: [with_passes_off]))


def test_a_seed_always_gives_the_same_valid_graph():
    for seed in range(100):
        model = random_graph(seed).model()
        assert model == random_graph(seed).model()
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def with_tanh_as_sin(model, feeds):
    changed = onnx.load_from_string(model)
    for node in changed.graph.node:
        node.op_type = node.op_type.replace("Tanh", "Sin")
    return interpreter(changed.SerializeToString(), feeds)


def crashing(model, feeds):
    os.kill(os.getpid(), signal.SIGKILL)


def chain(*operators):
    b = Builder(0)
    value = b.fresh("float32", [(2, 5), fixed(3)])
    for operator in operators:
        value = b.node(operator, [value, value] if operator == "Add" else [value])
    b.graph.outputs = [value.name]
    return b.graph


def test_a_wrong_answer_is_found_and_shrunk_to_its_node(worker):
    graph, engines = chain("Neg", "Add", "Tanh", "Abs", "Exp"), [with_tanh_as_sin]
    verdict = check(worker, graph, engines)
    assert (verdict.kind, verdict.passed) == ("with_tanh_as_sin differs", False)
    small, _ = shrink(worker, graph, verdict, engines)
    assert [node.op_type for node in small.nodes] == ["Tanh"]


@pytest.mark.parametrize(
    ("runtime", "reference", "verdict"),
    [("Tanh", "Sin", AGREED), ("Sin", "Tanh", OVERRULED), (None, "Tanh", REPLACED)]
    + [(*oracles, None) for oracles in [("Sin", "Sin"), ("Sin", None), (None, "Sin")]],
)
def test_the_interpreter_needs_an_oracle_on_its_side(runtime, reference, verdict):
    def results(operator):
        return interpreter(chain(operator).model().SerializeToString(), chain(operator).feeds())

    def run(oracle):
        operator = runtime if oracle is onnx_runtime else reference
        if not operator:
            raise EngineError(oracle, "refused")
        return results(operator)

    found = confirm(run, chain("Tanh"), results("Tanh"), excused=set)
    assert found == verdict if verdict else not found.passed


def test_a_crash_is_reported_and_survived(worker):
    verdict = check(worker, chain("Neg"), [crashing])
    assert (verdict.kind, verdict.passed, verdict.details) == ("crashing crashes", False, "SIGKILL")
    assert check(worker, chain("Neg")) == AGREED


def test_an_output_that_rounding_decides_is_no_alarm(worker):
    # Tanh and Sin are within a rounding of each other at 0.001, and the graph magnifies what is left of it.
    b = Builder(0)
    x = b.constant([1e-3], "float32")
    rest = b.node("Sub", [b.node("Tanh", [x]), x])
    b.graph.outputs = [b.node("Mul", [rest, b.constant(1e9, "float32")]).name]
    assert check(worker, b.graph, [with_tanh_as_sin]) == ILL_CONDITIONED
