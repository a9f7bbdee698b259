"""Finding a Paddle model's files, the options of `read`, and damaged files."""

import contextlib
import pickle
import random
import shutil

import numpy as np
import pytest

import kiln
from tests.formats.case import Case
from tests.formats.replay import expect_close

PROGRAMS = {"paddle": "model.json", "paddle2": "model.pdmodel"}


@pytest.fixture(params=PROGRAMS)
def suite(request):
    return request.param


@pytest.fixture
def program(saved, suite, tmp_path):
    """A copy of a small convolutional network, whose batch is open."""
    return shutil.copytree(saved(suite) / "small_convnet", tmp_path / "net") / PROGRAMS[suite]


def expect_right(graph, program):
    inputs, expected = Case.load(program.parent).runs[0]
    for name, found in kiln.compile(graph, target="reference").run(inputs).items():
        expect_close(name, found, expected[name], 0)


def test_a_folder_stands_for_its_program_whatever_that_is_called(program):
    program.rename(program.with_name("renamed.txt"))
    program.with_suffix(".pdiparams").rename(program.with_name("renamed.pdiparams"))
    expect_right(kiln.read(program.parent), program)


def test_weights_that_lie_elsewhere_are_asked_for_and_can_be_given(program, tmp_path):
    moved = program.with_suffix(".pdiparams").rename(tmp_path / "other.bin")
    with pytest.raises(kiln.Error, match=r'weights are missing: put "model.pdiparams" beside it.*weights='):
        kiln.read(program)
    expect_right(kiln.read(program, weights=moved), program)
    moved.rename(tmp_path / "model.pdiparams")
    expect_right(kiln.read(program, weights=tmp_path), program)


def test_weights_in_place_of_the_program_say_what_to_pass(program):
    with pytest.raises(kiln.Error, match=r"weights of a Paddle model\s+pass the program"):
        kiln.read(program.with_suffix(".pdiparams"))


def test_a_pickle_of_weights_says_how_to_export(program):
    state = program.with_suffix(".pdparams")
    state.write_bytes(pickle.dumps({"weight": np.ones(2), "StructuredToParameterName@@": {}}, 4))
    program.with_suffix(".pdiparams").unlink()
    for path, options in [(state, {}), (program, {}), (program, {"weights": state})]:
        with pytest.raises(kiln.Error, match=r"(?s)pickle.*paddle\.jit\.save"):
            kiln.read(path, **options)


def test_the_weights_of_another_model_are_refused(saved, suite, program):
    """That one has as many weights, so only their shapes tell."""
    with pytest.raises(kiln.Error, match=r"not this program's.*\n  pass the .pdiparams file that was saved with it"):
        kiln.read(program, weights=saved(suite) / "gru" / "model.pdiparams")


def test_weights_that_are_cut_short_or_too_many_are_refused(program):
    weights = program.with_suffix(".pdiparams")
    whole = weights.read_bytes()
    for content, message in [(b"", "ends too soon"), (whole[:-1], "ends too soon"), (whole * 2, "holds more than")]:
        weights.write_bytes(content)
        with pytest.raises(kiln.Error, match=message):
            kiln.read(program)


def test_a_weight_cannot_name_a_file_outside_the_folder(saved, tmp_path):
    folder = shutil.copytree(saved("paddle2") / "a_file_for_each_weight", tmp_path / "net")
    name = min(path.name for path in folder.glob("*.w_0"))
    (folder / name).rename(tmp_path / name[3:])
    (folder / "__model__").write_bytes(
        (folder / "__model__").read_bytes().replace(name.encode(), f"../{name[3:]}".encode())
    )
    with pytest.raises(kiln.Error, match="must be a relative path without"):
        kiln.read(folder)


def test_open_sizes_have_names_and_shapes_can_be_replaced(program):
    assert kiln.read(program).inputs[0].shape == ("x_0", 1, 8, 8)
    assert kiln.read(program, shapes={"x": [3, 1, 8, 8]}).outputs[0].shape == (3, 3)
    with pytest.raises(kiln.Error, match=r"(?s)matmul.*the model declares \[\?, 1, 8, 8\]"):
        kiln.read(program, shapes={"x": [1, 1, 9, 9]})


def test_a_program_can_be_cut_in_two(suite, program):
    middle = {"paddle": "%20", "paddle2": "relu_0.tmp_0"}[suite]
    inputs, expected = Case.load(program.parent).runs[0]
    between = kiln.compile(kiln.read(program, outputs=[middle]), target="reference").run(inputs)
    found = kiln.compile(kiln.read(program, inputs=[middle]), target="reference").run(between)
    assert between[middle].shape == (1, 2, 6, 6)
    for name in expected:
        expect_close(name, found[name], expected[name], 0)
    with pytest.raises(kiln.Error, match='no variable named "nothing"'):
        kiln.read(program, outputs=["nothing"])


def test_an_input_that_decides_an_axis_can_be_bound(saved, suite):
    graph = kiln.read(saved(suite) / "axis_from_an_input", constants={"axis": np.array([1])})
    assert graph.outputs[0].shape == (2, 6)


def test_an_output_can_be_the_state_of_an_input(saved, suite):
    graph = kiln.read(saved(suite) / "printing")
    model = kiln.compile(graph, state={graph.outputs[0].name: "x"})
    assert [model().tolist() for _ in range(2)] == [[0, 0], [2, 2]]


def test_a_protobuf_that_paddle_3_saved_rounds_halves_to_even(saved, tmp_path):
    program = shutil.copytree(saved("paddle2") / "rounding", tmp_path / "net") / "model.pdmodel"
    x = Case.load(program.parent).runs[0][0]["x"]
    # Of a field that occurs twice the last counts, and this one is the version 3003001.
    program.write_bytes(program.read_bytes() + bytes.fromhex("220508f9a4b701"))
    assert kiln.compile(program, target="reference")(x).tolist() == np.round(x).tolist()


@pytest.mark.parametrize("name", ["small_convnet", "lists", "branches", "gru", "slicing", "proposals"])
def test_a_damaged_file_is_read_or_refused(saved, suite, tmp_path, name):
    program = shutil.copytree(saved(suite) / name, tmp_path / name) / PROGRAMS[suite]
    generator = random.Random(1)
    for path in sorted(program.parent.glob("model.*")):
        whole = path.read_bytes()
        # Digits keep JSON well formed, and small bytes a protobuf's numbers.
        is_json = path.suffix == ".json"
        places = [i for i, byte in enumerate(whole) if (chr(byte).isdigit() if is_json else byte < 16)]
        for attempt in range(60):
            damaged = bytearray(whole[: generator.randrange(len(whole))] if attempt < 5 else whole)
            if attempt >= 5:
                damaged[generator.choice(places)] = generator.choice(b"0123456789" if is_json else range(128))
            path.write_bytes(damaged)
            with contextlib.suppress(kiln.Error):
                kiln.read(program)
        path.write_bytes(whole)
