"""What the saved cases cannot show: options, state, and damage."""

import contextlib

import numpy as np
import pytest

import kiln
from tests.formats.case import Case


@pytest.fixture
def case(saved):
    """Gives a case's model, and its runs."""
    return lambda name: (saved("tflite") / name / "model.tflite", Case.load(saved("tflite") / name).runs)


def expect_equal(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=1e-6)


def test_a_model_is_cut_at_named_tensors(case):
    path, [(inputs, outputs)] = case("chain")
    middle = kiln.compile(kiln.read(path, outputs=["t3"])).run(inputs)
    assert (middle["t3"] < 0).any()
    expect_equal(kiln.compile(kiln.read(path, inputs=["t3"], shapes={"t3": ("n", 4)})).run(middle), outputs)


def test_a_cut_avoids_what_is_refused(case):
    path, _ = case("refused_operators")
    model = kiln.compile(kiln.read(path, inputs=["t1"], outputs=["t2"]))
    assert model(np.array(2, np.float32)) == -2


def test_an_axis_is_bound_as_a_constant(case):
    path, _ = case("refused_data_axis")
    model = kiln.compile(kiln.read(path, constants={"t1": np.array(0)}))
    assert model(np.float32([[1, 2], [3, 4]])).tolist() == [4, 6]


def test_open_sizes_are_symbols_and_any_size_can_be_replaced(case):
    assert kiln.read(case("open_image")[0]).inputs[0].shape == ("t0_0", "t0_1", "t0_2", 3)
    assert kiln.read(case("chain")[0], shapes={"t0": (7, 3)}).outputs[0].shape == (7, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signature": "other"}, 'no signature named "other"; the model has "accumulate", "halve"'),
        ({"outputs": ["nothing"]}, 'no tensor named "nothing"'),
        ({"weights": "weights.bin"}, "holds its own weights"),
    ],
)
def test_an_option_that_fits_nothing_is_refused(case, options, message):
    with pytest.raises(kiln.Error, match=message):
        kiln.read(case("converted_signature_with_loop")[0], **options)


@pytest.mark.parametrize("name", ["variables", "sequence_lstm_int8"])
def test_state_is_hidden_is_saved_and_starts_afresh(case, name, tmp_path):
    path, runs = case(name)
    assert [port.name for port in kiln.read(path).inputs] == list(runs[0][0])
    kiln.compile(path).save(tmp_path / "model.kiln")
    model = kiln.load(tmp_path / "model.kiln")
    for _ in range(2):
        for inputs, outputs in runs:
            expect_equal(model.run(inputs), outputs)
        model.reset()


def test_a_recurrent_state_follows_the_batch(case):
    path, runs = case("sequence_lstm")
    (name,) = runs[0][0]
    model = kiln.compile(path, shapes={name: ("batch", "time", 5)})
    for rows in ([1, 0, 1], [0]):
        for inputs, outputs in runs:
            expect_equal(model.run({name: inputs[name][rows]}), {key: y[rows] for key, y in outputs.items()})
        model.reset()


@pytest.mark.parametrize(
    "name", ["conv_2d_int4", "densify", "detection_regular", "sequence_lstm_int8_full", "variables_in_regions"]
)
def test_a_damaged_file_is_read_or_refused(case, name, tmp_path):
    content, path, random = case(name)[0].read_bytes(), tmp_path / "model.tflite", np.random.default_rng(0)
    for length in random.integers(8, len(content) - 64, 20):
        path.write_bytes(content[:length])
        with pytest.raises(kiln.Error, match="truncated or damaged"):
            kiln.read(path)
    for _ in range(100):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(len(content), size=2)] = random.choice([0, 1, 2, 127, 255], 2)
        path.write_bytes(damaged)
        with contextlib.suppress(kiln.Error):
            kiln.read(path)
