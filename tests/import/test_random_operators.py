"""Operators that draw random numbers: their distributions, their generator and their seeds."""

import math

import numpy as np
import pytest
from onnx import TensorProto

import kiln
from tests.support.onnx_cases import every_target, f32, floats, make_model, node
from tests.support.onnx_subgraphs import compile_text

COUNT = 20_000
# A sample of COUNT from the right distribution strays further from it once in a million.
STRAY = math.sqrt(math.log(2e6) / 2 / COUNT)


def compiled(nodes, target, inputs=None, outputs=("y",), **options):
    return kiln.compile(make_model(nodes, inputs or {}, outputs, **options).SerializeToString(), target=target)


def assert_uniform(samples):
    assert np.abs(np.sort(samples.ravel()) - np.linspace(0, 1, COUNT)).max() < STRAY


@every_target
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_uniform_and_normal_numbers_have_their_distributions(target, dtype):
    x = np.zeros((COUNT // 4, 4), dtype)
    nodes = [
        node("RandomUniformLike", "x", "u", low=-1.0, high=3.0, seed=1.0),
        node("RandomNormalLike", "x", "n", mean=5.0, scale=2.0, seed=2.0),
    ]
    uniform, normal = compiled(nodes, target, {"x": x}, ["u", "n"], shapes={"x": [None, 4]})(x)
    assert (uniform.dtype, normal.dtype, uniform.shape, normal.shape) == (dtype, dtype, x.shape, x.shape)
    assert_uniform((uniform.astype(float) + 1) / 4)
    assert_uniform((1 + np.vectorize(math.erf)((normal.astype(float) - 5) / 2 / math.sqrt(2))) / 2)


@every_target
def test_the_generator_is_threefry(target):
    """Its published answer for a key and a counter of 0 is 6b200159 99ba4efe, of which a float64 takes 53 bits."""
    model = compiled([node("RandomUniform", "", "y", shape=[1], seed=0.0, dtype=TensorProto.DOUBLE)], target)
    assert model()[0] == (0x6B200159_99BA4EFE >> 11) / 2**53


def test_a_seed_decides_the_numbers_on_every_target():
    def draw(target, seed):
        return compiled([node("RandomUniform", "", "y", shape=[3, 50], seed=seed)], target)()

    assert np.array_equal(draw("host", 1.5), draw("reference", 1.5))
    assert not np.isin(draw("host", 1.5), draw("host", 1.25)).all()


@every_target
@pytest.mark.parametrize("operator", ["RandomUniform", "RandomNormal"])
def test_without_a_seed_nodes_and_runs_differ(target, operator):
    model = compiled([node(operator, "", name, shape=[8]) for name in "ab"], target, outputs=["a", "b"])
    assert len({draw.tobytes() for _ in range(3) for draw in model()}) == 6


REPEATED_DRAWS = {
    "nested loops": """y = Loop(four, "") <body = outer (int64 i, bool c) => (bool d, p) {
        d = Identity(c)
        p = Loop(four, "") <body = inner (int64 j, bool e) => (bool f, r) { f = Identity(e)  r = DRAW }>
    }>""",
    "scan": "y = Scan(x) <num_scan_inputs = 1, body = b (v) => (r) { r = DRAW }>",
    "map": """rows = SplitToSequence(x)
        mapped = SequenceMap(rows) <body = b (v) => (r) { r = DRAW }>
        y = ConcatFromSequence<axis = 0>(mapped)""",
}


@every_target
@pytest.mark.parametrize("nodes", REPEATED_DRAWS.values(), ids=REPEATED_DRAWS)
def test_a_seeded_node_draws_anew_in_each_iteration(target, nodes):
    nodes = nodes.replace("DRAW", "RandomUniform<seed = 1.0, shape = [2]>()")
    model = compile_text(f"g (float[3] x) => (y) <int64 four = {{4}}> {{ {nodes} }}", target)
    drawn = model(floats(3))
    assert np.unique(drawn).size == drawn.size
    assert np.array_equal(model(floats(3)), drawn)


@every_target
def test_every_user_of_a_draw_sees_the_same_numbers(target):
    nodes = [node("RandomNormal", "", "r", shape=[40]), node("Neg", "r", "a"), node("Identity", "r", "b")]
    negated, drawn = compiled(nodes, target, outputs=["a", "b"])()
    assert np.array_equal(-negated, drawn)


@every_target
def test_bernoulli_draws_each_element_with_its_probability(target):
    x = np.tile(f32(0, 0.3, 1), (COUNT, 1))
    drawn = compiled([node("Bernoulli", "x", "y", dtype=TensorProto.BOOL, seed=3.0)], target, {"x": x})(x)
    assert drawn.dtype == bool
    assert list(drawn.mean(0)) == [0, pytest.approx(0.3, abs=STRAY), 1]


@every_target
def test_multinomial_draws_by_the_softmax_of_each_row(target):
    x = f32([-np.inf, 100, 100 + math.log(3), -np.inf], [0, 0, -np.inf, math.log(2)])
    drawn = compiled([node("Multinomial", "x", "y", sample_size=COUNT, seed=4.0)], target, {"x": x})(x)
    shares = np.array([np.bincount(row, minlength=4) / COUNT for row in drawn])
    assert drawn.dtype == np.int32
    assert shares == pytest.approx(np.array([[0, 0.25, 0.75, 0], [0.25, 0.25, 0, 0.5]]), abs=STRAY)
    assert not shares[np.isinf(x)].any()


@every_target
def test_dropout_drops_and_scales_only_in_training(target):
    inputs = {"x": floats(COUNT), "ratio": np.array(0.75, np.float32), "training": np.array(True)}
    model = compiled([node("Dropout", "x ratio training", "y mask", seed=5)], target, inputs, ["y", "mask"])
    y, mask = model(*inputs.values())
    assert mask.mean() == pytest.approx(0.25, abs=STRAY)
    assert np.array_equal(y, inputs["x"] * mask * 4)
    y, mask = model(inputs["x"], inputs["ratio"], np.array(False))
    assert mask.all()
    assert np.array_equal(y, inputs["x"])
