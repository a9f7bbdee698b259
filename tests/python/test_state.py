"""state=, against the same model with its state passed round by hand."""

import ctypes
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kiln
from tests.support import decoders, models

# The cache outgrows its capacity several times, by one step and by a leap.
LENGTHS = [5, 1, 1, 3, *[1] * 40, 90, 1]
OPTIONS = {"reference": {"target": "reference"}, "host": {}, "guarded": {"guard_pages": True}}
OPTIONS |= {"unfused": {"disable_passes": ["fusion"]}}


@pytest.fixture(params=OPTIONS)
def build(request):
    return functools.partial(kiln.compile, **OPTIONS[request.param])


def by_hand(path, state, first, steps):
    """ONNX Runtime's other outputs, for each step."""
    session = onnxruntime.InferenceSession(path)
    for inputs in steps:
        names = [output.name for output in session.get_outputs()]
        outputs = dict(zip(names, session.run(None, inputs | first), strict=True))
        first = {input: outputs.pop(output) for output, input in state.items()}
        yield outputs


def assert_follows(model, path, state, first, steps):
    steps = list(steps)
    for inputs, expected in zip(steps, by_hand(path, state, first, steps), strict=True):
        outputs = model.run(inputs)
        assert list(outputs) == list(expected)
        for name, output in outputs.items():
            assert_allclose(output, expected[name], atol=1e-4 * np.abs(expected[name]).max(initial=0), strict=True)


def assert_decodes(model, path, steps, batch=1, room=0):
    assert_follows(model, path, decoders.STATE, decoders.empty_cache(batch, room), steps)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("form", decoders.FORMS)
def test_a_decoder_goes_on_from_its_cache_until_it_is_reset(build, form, tmp_path):
    path = decoders.write(tmp_path, form)
    model = build(path, state=decoders.STATE)
    assert [port.name for port in model.inputs][:2] == ["tokens", "picks"]
    assert [port.name for port in model.outputs] == ["logits"]
    assert_decodes(model, path, decoders.steps(LENGTHS, 1, form))
    model.reset()
    assert_decodes(model, path, decoders.steps([7, *[1] * 15], 3, form), batch=3)


@pytest.mark.parametrize("room", ["past", 12])
def test_grouped_attention_keeps_sequences_of_different_lengths(build, room, tmp_path):
    path = decoders.write(tmp_path, "grouped", room)
    steps = [step | {"last": step["last"] - np.int32([0, 2])} for step in decoders.steps([4, 1, 1, 1], 2, "grouped")]
    model = build(path, state=decoders.STATE)
    expected = list(by_hand(path, decoders.STATE, decoders.empty_cache(2, 0 if room == "past" else room), steps))
    model.run(steps[0])  # what a padded prompt gives for its padding is not defined
    for inputs, outputs in zip(steps[1:], expected[1:], strict=True):
        assert_allclose(model.run(inputs)["logits"], outputs["logits"], atol=1e-3)


@pytest.mark.parametrize("room", ["past", 12])
def test_a_cache_that_the_model_shows_has_no_stale_keys_after_a_rewind(room, tmp_path):
    path = decoders.write(tmp_path, "grouped", room)
    source = onnx.load(path)
    numbers = " ".join(
        f"{name} = Constant <value_ints = [{n}]> ()" for n, name in enumerate(["zero", "one", "two", "three"])
    )
    shown = onnx.parser.parse_graph(
        f"g () => (float[] shown) {{ {numbers} shown = Slice(present_key, one, three, two) }}"
    )
    source.graph.MergeFrom(shown)
    onnx.save(source, path)
    prompt, step = decoders.steps([4, 1], form="grouped")
    steps = [prompt, step | {"last": np.int32([1]), "total": np.array(2, np.int32)}]
    model, pure = kiln.compile(path, state=decoders.STATE), kiln.compile(path)
    cache = decoders.empty_cache(1, 0 if room == "past" else room)
    for inputs in steps:
        expected = pure.run(inputs | cache)
        cache = {input: expected[output] for output, input in decoders.STATE.items()}
        assert_allclose(model.run(inputs)["shown"], expected["shown"], atol=1e-4)


def test_state_survives_in_a_file_and_starts_afresh(tmp_path):
    path = decoders.write(tmp_path)
    model = kiln.compile(path, state=decoders.STATE)
    model.run(next(decoders.steps([4])))
    model.save(tmp_path / "model.kiln")
    assert_decodes(kiln.load(tmp_path / "model.kiln"), path, decoders.steps([3, 1, 1]))


def test_each_thread_has_its_own_state(build, tmp_path):
    path = decoders.write(tmp_path)
    model = build(path, state=decoders.STATE)

    def on_new_thread(action):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(action).result()

    steps = list(decoders.steps([3, 1, 1]))
    for inputs, expected in zip(steps, by_hand(path, decoders.STATE, decoders.empty_cache(), steps), strict=True):
        on_new_thread(lambda: assert_decodes(model, path, decoders.steps([2, 1], 2), batch=2))
        on_new_thread(model.reset)
        assert_allclose(model.run(inputs)["logits"], expected["logits"], atol=1e-3)


def test_a_run_that_fails_leaves_the_state_as_it_was(build, tmp_path):
    path = decoders.write(tmp_path)
    model = build(path, state=decoders.STATE)
    steps = list(decoders.steps([3, 1, 1]))
    # The first has another batch size, and all make the cache move.
    wrong = [next(decoders.steps([length], batch)) for length, batch in [(4, 2), (60, 1), (200, 1)]]
    expected = by_hand(path, decoders.STATE, decoders.empty_cache(), steps)
    for failing, inputs, outputs in zip(wrong, steps, expected, strict=True):
        with pytest.raises(kiln.Error, match="out of range"):
            model.run(failing | {"picks": np.int64([0, 0, 99])})
        assert_allclose(model.run(inputs)["logits"], outputs["logits"], atol=1e-3)


def test_a_run_that_fails_leaves_state_of_a_fixed_size_too(build, tmp_path):
    graph = (
        "g (float[3] sum, float[3] x, int64 i) => (float[3] next, float y) { next = Add(sum, x) y = Gather(next, i) }"
    )
    model, x = build(models.write_onnx(tmp_path, graph), state={"next": "sum"}), np.float32([1, 2, 3])
    assert model(x, np.int64(2)) == 3
    with pytest.raises(kiln.Error, match="out of range"):
        model(x, np.int64(3))
    assert model(x, np.int64(2)) == 6


def test_another_batch_size_needs_a_reset(build, tmp_path):
    path = decoders.write(tmp_path)
    model = build(path, state=decoders.STATE)
    model.run(next(decoders.steps([4])))
    with pytest.raises(kiln.Error, match=r'(?s)"batch" is 2 in input "tokens", but 1 in the state "past_key".*reset'):
        model.run(next(decoders.steps([1], 2)))


# Each has the inputs `past` and `x`, the state's first shape, and then the shape of `x` in each step.
GRAPHS = {
    "first_axis": ("[n, 3]", "[m, 3]", "next = Concat <axis = 0> (past, x)", (0, 3), [(2, 3), (0, 3), (40, 3), (1, 3)]),
    "last_axis": ("[2, n]", "[2, m]", "next = Concat <axis = 1> (past, x)", (2, 0), [(2, 0), (2, 5), (2, 70), (2, 1)]),
    "unnamed_batch": ("[?, ?]", "[?, ?]", "next = Concat <axis = 1> (past, x)", (3, 0), [(3, 2), (3, 1)]),
    "doubling": ("[n]", "[m]", "next = Concat <axis = 0> (past, x, past)", (0,), [(3,), (9,), (20,), (1,)]),
    "prepending": ("[2, n]", "[2, m]", "next = Concat <axis = 1> (x, past)", (2, 0), [(2, 3), (2, 1), (2, 4)]),
    "sliding": (
        "[n, 2]",
        "[m, 2]",
        """all = Concat <axis = 0> (past, x)
           start = Constant <value_ints = [-4]> ()  end = Constant <value_ints = [1000]> ()
           next = Slice(all, start, end)""",
        (0, 2),
        [(1, 2), (2, 2), (3, 2), (1, 2)],
    ),
    "sized_by_data": (
        "[n]",
        "[m]",
        """zero = Constant <value_float = 0.0> ()  positive = Greater(x, zero)  kept = Compress(x, positive)
           next = Concat <axis = 0> (past, kept)""",
        (0,),
        [(9,), (4,), (30,)],
    ),
    "read_in_a_branch": (
        "[2, n]",
        "[2, m]",
        """all = Concat <axis = 1> (past, x)  next = Identity(all)
           top = ReduceMax <keepdims = 0> (x)  low = ReduceMin <keepdims = 0> (x)  varies = Less(low, top)
           branched = If (varies) <then_branch = t () => (float[] a) { a = Neg(all) },
                                   else_branch = e () => (float[] b) { b = Abs(all) }>""",
        (2, 0),
        [(2, 3), (2, 1), (2, 4)],
    ),
    "fixed": ("[2, 3]", "[2, 3]", "sum = Add(past, x)  next = Tanh(sum)", (2, 3), [(2, 3)] * 3),
    "broadcast_batch": ("[?, 3]", "[?, 3]", "sum = Add(past, x)  next = Tanh(sum)", (4, 3), [(4, 3)] * 3),
    "transposed": ("[3, 3]", "[3, 3]", "turned = Transpose(past)  next = Add(turned, x)", (3, 3), [(3, 3)] * 3),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_any_state_is_fed_back(build, name, tmp_path):
    past, x, nodes, first, shapes = GRAPHS[name]
    shown = "branched" if "branched" in nodes else "next"
    graph = f"""g (float{past} past, float{x} x) => (float[] next, float[] now, float[] before) {{
      {nodes}  now = Identity({shown})  before = Neg(past)
    }}"""
    path, state = models.write_onnx(tmp_path, graph), {"next": "past"}
    steps = [{"x": floats(*shape) + step} for step, shape in enumerate(shapes)]
    assert_follows(build(path, state=state), path, state, {"past": np.zeros(first, np.float32)}, steps)


def test_two_states_may_swap(build, tmp_path):
    graph = "g (float[2] a, float[2] b, float[2] x) => (float[2] c, float[2] d, float[2] y) {"
    graph += "c = Add(b, x) d = Identity(a) y = Sub(a, b) }"
    path, state = models.write_onnx(tmp_path, graph), {"c": "a", "d": "b"}
    first = dict.fromkeys("ab", np.zeros(2, np.float32))
    assert_follows(build(path, state=state), path, state, first, [{"x": floats(2) * step} for step in range(1, 5)])


def test_an_output_may_overwrite_an_input_that_comes_after_state(build, tmp_path):
    text = """graph(%sum: float32[2], %x: float32[2]) {
      %next = add(%sum, %x)
      return next = %next, y = %next into %x
    }"""
    model = build(models.write_text(tmp_path, "model", text), state={"next": "sum"})
    model(np.float32([1, 2]))
    x = np.float32([10, 20])
    assert model(x) is x
    assert_array_equal(x, [11, 22])


MISFITS = """g (float[2] a, float[n] open, int64[2] whole)
    => (float[] same, float[] again, float[] longer, float[] matrix, float[] unsized) {
  same = Neg(a)  again = Abs(a)  longer = Concat <axis = 0> (a, a)  matrix = Flatten(a)  unsized = Neg(open)
}"""


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"other": "a"}, 'there is no output named "other"; the model has "same", "again"'),
        ({"same": "other"}, 'there is no input named "other"; the model has "a", "open"'),
        ({"same": "a", "again": "a"}, 'cannot keep "again" as the state "a": the input is named twice'),
        ({"same": "whole"}, "the output is float32[2], but the input is int64[2]"),
        ({"matrix": "a"}, "the output is float32[2, 1], but the input is float32[2]"),
        ({"longer": "a"}, "for axis 0 to change its size, give the input a symbol"),
        ({"unsized": "open"}, 'nothing says how large the state "open"'),
        ({"a": "same"}, '"same" is an output, and "a" is not\n  swap them'),
        (["same", "a"], "state must be a dict"),
        ({"same": 0}, "state must be a dict"),
    ],
)
def test_state_that_does_not_fit_is_refused(state, cause, tmp_path):
    with pytest.raises(kiln.Error) as raised:
        kiln.compile(models.write_onnx(tmp_path, MISFITS), state=state)
    assert cause in str(raised.value)


def test_a_cache_cannot_share_its_length_with_what_is_appended(tmp_path):
    graph = """g (float[b, seq] past, float[b, seq] x) => (float[] next, float[] y) {
      next = Concat <axis = 1> (past, x)  y = Neg(next)
    }"""
    path, state = models.write_onnx(tmp_path, graph), {"next": "past"}
    with pytest.raises(kiln.Error, match=r"(?s)grows along axis 1.*shapes="):
        kiln.compile(path, state=state)
    model = kiln.compile(path, state=state, shapes={"past": ("b", "kept")})
    assert [model(floats(1, 2)).shape for _ in range(2)] == [(1, 2), (1, 4)]


def test_a_cache_may_share_its_length_with_a_mask(tmp_path):
    graph = """g (float[n] past, float[n] mask, float[m] x) => (float[] next, float[] y) {
      next = Concat <axis = 0> (past, x)  y = Mul(past, mask)
    }"""
    model = kiln.compile(models.write_onnx(tmp_path, graph), state={"next": "past"})
    model(floats(0), np.float32([1, 2]))
    assert_array_equal(model(np.float32([0, 1]), floats(1)), [0, 2])


def with_initializer(folder, values):
    graph = f"""g (float[n] h, float[2] x) => (float[] next, float[] y) <float[2] h = {{{values}}}> {{
      next = Add(h, x)  y = Identity(next)
    }}"""
    return models.write_onnx(folder, graph)


@pytest.mark.parametrize("shapes", [None, {"h": (2,)}])
@pytest.mark.parametrize("prepare", [str, kiln.read])
def test_the_initializer_of_a_state_must_be_zero(prepare, shapes, tmp_path):
    model = kiln.compile(prepare(with_initializer(tmp_path, "0, 0")), shapes=shapes, state={"next": "h"})
    assert [model(np.float32([1, 2])).tolist() for _ in range(2)] == [[1, 2], [2, 4]]
    with pytest.raises(kiln.Error, match='input "h": its initializer is not zero'):
        kiln.compile(prepare(with_initializer(tmp_path, "0, 1")), shapes=shapes, state={"next": "h"})


def test_a_cache_does_not_lose_the_rows_of_its_initializer(tmp_path):
    graph = "g (float[n] h, float[1] x) => (float[] next) <float[2] h = {0, 0}> { next = Concat <axis = 0> (h, x) }"
    with pytest.raises(kiln.Error, match=r"the input is float32\[2\]"):
        kiln.compile(models.write_onnx(tmp_path, graph), state={"next": "h"})


def test_a_size_that_only_a_run_knows_must_fit_too(build, tmp_path):
    graph = "g (float[2] last, float[n] x) => (float[] next, float[2] y) { next = Neg(x)  y = Neg(last) }"
    model = build(models.write_onnx(tmp_path, graph), state={"next": "last"})
    model(np.float32([1, 2]))
    with pytest.raises(kiln.Error, match=r'the state "last" must stay \[2\], but becomes \[3\]'):
        model(np.float32([3, 4, 5]))
    assert_array_equal(model(np.float32([0, 0])), [1, 2])


def test_a_sequence_cannot_be_state(tmp_path):
    graph = "g (seq(float[2]) items, float[2] x) => (seq(float[2]) more) { more = SequenceInsert(items, x) }"
    with pytest.raises(kiln.Error, match="only a tensor can be state"):
        kiln.compile(models.write_onnx(tmp_path, graph), state={"more": "items"})


def test_state_is_not_an_input_and_a_graph_is_left_as_it_was(tmp_path):
    graph = kiln.read(decoders.write(tmp_path))
    with pytest.raises(kiln.Error, match='"past_key" is state'):
        kiln.compile(graph, state=decoders.STATE).run(next(decoders.steps([1])) | decoders.empty_cache())
    assert len(graph.inputs) == len(kiln.compile(graph, target="reference").inputs) == 4


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.POINTER(ctypes.c_float)),
    )


@pytest.mark.parametrize("guard_pages", [False, True])
def test_each_context_of_the_c_library_has_state_that_can_be_reset(guard_pages, tmp_path):
    graph = """g (float[n] past, float[m] x) => (float[] all, float sum) {
      all = Concat <axis = 0> (past, x)  sum = ReduceSum <keepdims = 0> (all)
    }"""
    path = tmp_path / "model.kiln"
    kiln.compile(models.write_onnx(tmp_path, graph), state={"all": "past"}, guard_pages=guard_pages).save(path)
    library = ctypes.CDLL(models.ROOT / "build/dev/libkiln_runtime.so")
    library.kiln_model_input.restype = library.kiln_model_output.restype = ctypes.POINTER(ctypes.c_char_p)
    library.kiln_context_output.restype = ctypes.POINTER(Tensor)
    first, second = ctypes.c_size_t(0), ctypes.c_size_t(1)
    model, one, other = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    assert library.kiln_model_load(bytes(path), ctypes.byref(model)) == 0
    for ports, name in (library.kiln_model_input, b"x"), (library.kiln_model_output, b"sum"):
        assert ports(model, first)[0] == name
        assert not ports(model, second)

    x, float32 = np.ones(30, np.float32), 11
    for context in one, other:
        assert library.kiln_context_create(model, 1, ctypes.byref(context)) == 0
        data = ctypes.c_void_p(x.ctypes.data)
        assert library.kiln_context_set_input(context, b"x", float32, second, x.ctypes.shape, data) == 0
    library.kiln_last_error.restype = ctypes.c_char_p
    assert library.kiln_context_set_input(one, b"past", float32, second, x.ctypes.shape, data) != 0
    assert b'"past" is state' in library.kiln_last_error()
    library.kiln_model_free(model)

    def run(context):
        assert library.kiln_context_run(context) == 0
        return library.kiln_context_output(context, first).contents.data[0]

    assert [run(one), run(one), run(other), run(one)] == [30, 60, 30, 90]
    library.kiln_context_reset(one)
    assert [run(one), run(other)] == [30, 60]
    library.kiln_context_reset(None)
    for context in one, other:
        library.kiln_context_free(context)
