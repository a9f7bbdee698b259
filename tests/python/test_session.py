"""kiln.InferenceSession, beside ONNX Runtime's class of that name."""

import copy
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper

import kiln
from kiln._variants import VARIANT_LIMIT
from tests.support import models
from tests.support.onnx_cases import f32, floats, i64

TWO_OUTPUTS = (
    "g (float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[n, 2] less) { sum = Add(a, b) less = Sub(a, b) }"
)
BY_AXIS = "g (float[n, 3] x, int64[1] axes) => (float[?] y) { y = ReduceSum<keepdims = 0>(x, axes) }"
WITH_DEFAULT = "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {10, 20}> { y = Mul(x, w) }"
A, B = floats(3, 2), floats(3, 2, low=0)


def parse(graph, ir_version=8):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : 18]> {graph}')


def session(graph, *arguments, **options):
    return kiln.InferenceSession(parse(graph).SerializeToString(), *arguments, **options)


def both(model):
    content = (parse(model) if isinstance(model, str) else model).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return kiln.InferenceSession(content), onnxruntime.InferenceSession(content, options)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    elif theirs is not None:
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)


def assert_runs_alike(model, *feeds, names=None):
    ours, theirs = both(model)
    for feed in feeds:
        assert_same(ours.run(names, feed), theirs.run(names, feed))


def described(arguments):
    return [(each.name, each.type, each.shape) for each in arguments]


def test_a_program_for_onnxruntime_needs_only_its_import_changed():
    def program(ort):
        ort.set_default_logger_severity(3)
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = [name for name in ort.get_available_providers() if name.startswith(ort.get_device())]
        model = ort.InferenceSession(str(models.EXAMPLE), sess_options=options, providers=providers)
        examples = np.load(models.EXAMPLE_INPUTS)
        feed = {each.name: examples[each.name] for each in model.get_inputs()}
        facts = model.get_providers(), model.get_provider_options(), model.get_session_options().intra_op_num_threads
        return facts, model.run([model.get_outputs()[0].name], feed, ort.RunOptions())[0]

    (our_facts, ours), (their_facts, theirs) = program(kiln), program(onnxruntime)
    assert our_facts == their_facts
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("names", [None, [], ["less"], ("less", "sum")], ids=str)
def test_outputs_come_as_they_are_asked_for(names):
    assert_runs_alike(TWO_OUTPUTS, {"b": B, "a": A}, names=names)


def test_lists_take_the_type_of_their_input_and_any_layout_will_do():
    assert_runs_alike(TWO_OUTPUTS, {"a": [[1, 2]], "b": [[0.5, 0.25]]}, {"a": np.asfortranarray(A), "b": B[::-1]})


@pytest.mark.parametrize(
    "graph",
    [
        TWO_OUTPUTS,
        BY_AXIS,
        WITH_DEFAULT,
        "g (double[?, 4] x, bool b) => (float16[?, ?] y, bool c) { y = Cast<to = 10>(x) c = Not(b) }",
        "g (uint8[n, 4] x) => (uint8[rows, columns] y) { y = Transpose(x) }",
        "g (float[] x) => (float[] y) { y = Relu(x) }",
        "g (float8e4m3fn[2] x, int4[2] z, bfloat16[2] b) => (bfloat16[2] y) { y = Identity(b) }",
        "g (seq(float[2]) s, float[2] x) => (seq(float[2]) t) { t = SequenceInsert(s, x) }",
        "g (optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }",
    ],
)
def test_inputs_and_outputs_are_described_alike(graph):
    ours, theirs = both(graph)
    for method in ("get_inputs", "get_outputs", "get_overridable_initializers"):
        assert described(getattr(ours, method)()) == described(getattr(theirs, method)())


def test_the_metadata_is_the_same():
    model = parse(TWO_OUTPUTS)
    model.producer_name, model.domain, model.doc_string, model.model_version = "maker", "org.example", "Ünïcode", 7
    model.graph.doc_string = "About the graph"
    helper.set_model_props(model, {"sample_rate": "16000", "labels": "a,b"})
    ours, theirs = (each.get_modelmeta() for each in both(model))
    assert vars(ours) == {name: getattr(theirs, name) for name in dir(theirs) if not name.startswith("_")}


def test_sequences_are_lists():
    graph = "g (seq(float[?]) s, float[?] x) => (seq(float[?]) t) { t = SequenceInsert(s, x) }"
    assert_runs_alike(graph, {"s": [f32(1), f32(2, 3)], "x": f32(4, 5, 6)})


def test_an_optional_may_be_none_or_left_out():
    graph = "g (optional(float[2]) x) => (bool y, optional(float[2]) z) { y = OptionalHasElement(x) z = Identity(x) }"
    assert_runs_alike(graph, {"x": f32(1, 2)}, {"x": None}, {})


def test_an_initializer_that_is_listed_as_an_input_can_be_fed(compiles):
    x = {"x": f32(1, 2)}
    assert_runs_alike(WITH_DEFAULT, x, x | {"w": f32(3, 4)}, x, x | {"w": f32(5, 6)})
    assert len(compiles) == 2


def test_a_fed_initializer_can_decide_an_axis():
    graph = BY_AXIS.replace("{", "<int64[1] axes = {0}> {")
    x = {"x": floats(2, 3)}
    assert_runs_alike(graph, x, x | {"axes": i64(1)}, x)


def test_an_axis_is_bound_on_first_use_and_sizes_stay_open(compiles):
    assert_runs_alike(BY_AXIS, *({"x": floats(n, 3), "axes": i64(axis)} for n in (2, 5) for axis in (0, 1)))
    assert len(compiles) == 2


def test_a_rank_is_bound_on_first_use_and_sizes_stay_open(compiles):
    graph = "g (float[] x) => (float[] y) <float[3, 1] w = {1, 2, 3}> { y = MatMul(x, w) }"
    assert_runs_alike(graph, *({"x": floats(*shape)} for shape in [(2, 3), (4, 3), (2, 2, 3), (1, 3)]))
    assert len(compiles) == 2


def test_the_rank_of_a_sequence_is_bound_on_first_use(compiles):
    graph = "g (seq(float[]) s) => (float[] y) { y = ConcatFromSequence<axis = 0>(s) }"
    assert_runs_alike(graph, {"s": [A, B[:1]]}, {"s": [f32(1), f32(2, 3)]}, {"s": [A.T.copy()]})
    assert len(compiles) == 2


def test_a_sequence_need_not_have_one_rank():
    graph = "g (seq(float[]) s, float[2] x) => (seq(float[]) t) { t = SequenceInsert(s, x) }"
    assert_runs_alike(graph, *({"s": tensors, "x": f32(1, 2)} for tensors in ([A, f32(1)], [], [A])))


def test_a_size_that_decides_a_rank_is_bound_on_first_use():
    graph = "g (float[6] x, int64[n] shape) => (float[] y) { y = Reshape(x, shape) }"
    assert_runs_alike(graph, *({"x": floats(6), "shape": i64(*shape)} for shape in [(2, 3), (1, 6, 1), (3, 2)]))


def test_only_the_variants_used_last_are_kept(compiles):
    model = session("g (float[] x) => (float[] y) { y = Identity(x) }")
    for rank in [*range(VARIANT_LIMIT), 0, VARIANT_LIMIT, 0]:
        model.run(None, {"x": np.ones([1] * rank, np.float32)})
    assert len(compiles) == VARIANT_LIMIT + 1
    model.run(None, {"x": f32(1)})
    assert len(compiles) == VARIANT_LIMIT + 2


def test_threads_share_a_session_and_its_variants(compiles):
    model, x = session(BY_AXIS), floats(4, 3)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda run: model.run(None, {"x": x, "axes": i64(run % 2)}), range(40)))
    assert_same(results, [[x.sum(run % 2)] for run in range(40)])
    assert len(compiles) == 2


def test_a_free_dimension_can_be_fixed():
    options = kiln.SessionOptions()
    options.add_free_dimension_override_by_name("n", 3)
    model = session(TWO_OUTPUTS, options)
    assert [each.shape for each in model.get_inputs() + model.get_outputs()] == [[3, 2]] * 4
    assert_same(model.run(["sum"], {"a": A, "b": B}), [A + B])
    with pytest.raises(kiln.Error, match="dimension 0 is 1, not 3"):
        model.run(None, {"a": A[:1], "b": B[:1]})


@pytest.mark.parametrize("size", [-1, "3", 2**63])
def test_a_free_dimension_is_fixed_to_a_size(size):
    with pytest.raises(kiln.Error, match="is not a size"):
        kiln.SessionOptions().add_free_dimension_override_by_name("n", size)


def test_the_file_may_go_once_the_session_is_made(tmp_path):
    onnx.save(parse(BY_AXIS), path := tmp_path / "model.onnx")
    model = kiln.InferenceSession(path)
    path.unlink()
    assert_same(model.run(None, {"x": floats(2, 3), "axes": i64(0)}), [floats(2, 3).sum(0)])


def test_a_file_that_changed_is_not_compiled_again(tmp_path):
    onnx.save(parse(WITH_DEFAULT), path := tmp_path / "model.onnx")
    model = kiln.InferenceSession(path)
    onnx.save(parse(WITH_DEFAULT.replace("Mul", "PRelu")), path)
    assert_same(model.run(None, {"x": f32(1, 2)}), [f32(10, 40)])
    with pytest.raises(kiln.Error, match="has changed or gone"):
        model.run(None, {"x": f32(1, 2), "w": f32(3, 4)})


def test_the_bytes_are_let_go_when_nothing_is_left_to_compile():
    content = parse(TWO_OUTPUTS).SerializeToString()
    references = sys.getrefcount(content)
    model = kiln.InferenceSession(content)
    gc.collect()
    assert sys.getrefcount(content) == references
    assert_same(model.run(["sum"], {"a": A, "b": B}), [A + B])


@pytest.mark.parametrize("providers", [["CUDAExecutionProvider"], [("CUDAExecutionProvider", {"device_id": 0})]])
def test_a_request_for_another_device_alone_is_an_error(providers):
    with pytest.raises(kiln.Error, match="CUDAExecutionProvider is not available"):
        session(TWO_OUTPUTS, providers=providers)
    with pytest.raises(kiln.Error, match="CUDAExecutionProvider is not available"):
        session(TWO_OUTPUTS).set_providers(providers)


def test_the_cpu_as_a_second_choice_gets_a_warning():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available, so the model runs on the CPU"):
        model = session(TWO_OUTPUTS, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert model.get_providers() == ["CPUExecutionProvider"]


def test_an_option_that_would_write_a_file_gets_a_warning():
    with pytest.warns(UserWarning, match="enable_profiling has no effect"):
        session(TWO_OUTPUTS, kiln.SessionOptions(enable_profiling=True))


@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        (TWO_OUTPUTS, (["total"], {"a": A, "b": B}), "no output named 'total'; the model has 'sum', 'less'"),
        (TWO_OUTPUTS, ("sum", {"a": A, "b": B}), "a list of output names"),
        (TWO_OUTPUTS, (None, [A, B]), "a dict of inputs"),
        (TWO_OUTPUTS, (None, {"a": A}), 'input "b" is missing'),
        (TWO_OUTPUTS, (None, {"a": A, "b": B, "c": B}), 'no input "c"'),
        (TWO_OUTPUTS, (None, {"a": A, "b": B.astype(float)}), "float64"),
        (TWO_OUTPUTS, (None, {"a": A, "b": B.T}), "shape"),
        (TWO_OUTPUTS, (None, {"a": A, "b": [[1], [2, 3]]}), "a list that cannot become float32"),
        (TWO_OUTPUTS, (None, {"a": A, "b": B}, kiln.RunOptions(terminate=True)), "terminate"),
        (BY_AXIS, (None, {"x": floats(2, 3)}), "input 'axes' is missing"),
        (BY_AXIS, (None, {"x": floats(2, 3), "axes": f32(0)}), "has type float32, but the model expects int64"),
        (BY_AXIS, (None, {"x": floats(2, 3), "axes": i64(2)}), "axis 2"),
        (WITH_DEFAULT, (None, {"x": f32(1, 2), "w": f32(1, 2, 3)}), "dimension 0 is 3, not 2"),
    ],
)
def test_a_bad_call_names_its_cause(graph, arguments, message):
    with pytest.raises(kiln.Error, match=message):
        session(graph).run(*arguments)


def test_a_bad_session_names_its_cause(tmp_path):
    for arguments, message in [
        ([tmp_path / "absent.onnx"], "absent.onnx"),
        ([b""], "not an ONNX model"),
        ([models.LFS_POINTER.encode()], "LFS"),
        ([parse(TWO_OUTPUTS).SerializeToString()[:40]], "truncated"),
        ([parse(TWO_OUTPUTS)], "SerializeToString"),
        ([models.unsupported(tmp_path)], "Frobnicate"),
        ([models.EXAMPLE, onnxruntime.SessionOptions()], "must be a kiln.SessionOptions"),
        ([models.EXAMPLE, kiln.SessionOptions(intra_op_num_threads=-1)], "threads"),
        ([models.EXAMPLE, kiln.SessionOptions(intra_op_num_threads="2")], "must be an integer, not '2'"),
    ]:
        with pytest.raises(kiln.Error, match=message):
            kiln.InferenceSession(*arguments)
    with pytest.raises(kiln.Error, match="cannot be pickled"):
        copy.copy(session(TWO_OUTPUTS))
