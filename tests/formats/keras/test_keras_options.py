"""The options of `kiln.read` on Keras models, their state, and damaged files."""

import json
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kiln
from tests.formats.case import Case
from tests.formats.replay import expect_close


@pytest.fixture
def load(saved):
    """Gives the path of a case's model, and its runs."""

    def load_case(name):
        case = Case.load(saved("keras") / name)
        return saved("keras") / name / case.model, case.runs

    return load_case


def ports(described):
    return [(port.name, port.shape) for port in described]


def test_the_batch_is_one_symbol_and_other_open_sizes_are_apart(load):
    path, _ = load("encoder_and_decoder-3.keras")
    assert ports(kiln.read(path).inputs) == [("x0", ("batch", "x0_1", 3)), ("x1", ("batch", "x1_1", 2))]


def test_shapes_replace_the_declared_ones(load):
    path, _ = load("convolutions_2d-3.keras")
    graph = kiln.read(path, shapes={"x0": ("n", 9, 5, 4)}, outputs=["conv2d"])
    assert ports(graph.outputs) == [("conv2d", ("n", 4, 3, 3))]
    with pytest.raises(kiln.Error, match=r'(?s)"conv2d" \(Conv2D\): its kernel has the shape.*"x0" was set to'):
        kiln.read(path, shapes={"x0": (1, 9, 5, 6)})


def test_the_halves_of_a_cut_model_compute_the_whole(load):
    path, [(inputs, expected), _] = load("small-3.keras")
    middle = kiln.compile(kiln.read(path, outputs=["norm"])).run(inputs)
    rest = kiln.read(path, inputs=["norm"])
    assert ports(rest.inputs) == [("norm", ("batch", 4))]
    expect_close("head", kiln.compile(rest).run(middle)["head"], expected["head"], 0)


def test_later_calls_and_results_of_a_layer_have_names(load):
    path, _ = load("stateful-3.keras")
    assert kiln.read(path, outputs=["simple_rnn@1"]).outputs[0].shape == (2, 4, 3)
    path, _ = load("encoder_and_decoder-2.h5")
    assert ports(kiln.read(path, outputs=["lstm:2"]).outputs) == [("lstm:2", ("batch", 4))]
    with pytest.raises(kiln.Error, match='there is no tensor "lstm:3"'):
        kiln.read(path, outputs=["lstm:3"])
    with pytest.raises(kiln.Error, match='there is no tensor named "nothing"'):
        kiln.read(path, outputs=["nothing"])


def test_a_cut_leaves_out_what_is_refused(load):
    path, _ = load("custom_activation-3.keras")
    assert ports(kiln.read(path, outputs=["x0"]).outputs) == [("x0", (2, 3))]


def test_a_cut_does_not_lose_a_mask(load):
    path, _ = load("masked_recurrence-3.keras")
    with pytest.raises(kiln.Error, match="it carries a mask"):
        kiln.read(path, inputs=["embedding"])


def test_an_input_can_be_a_constant(load):
    path, [(inputs, expected), _] = load("small-3.h5")
    expect_close("head", kiln.compile(kiln.read(path, constants=inputs)).run({})["head"], expected["head"], 0)


def test_a_model_in_memory_is_read(load):
    path, [(inputs, expected), _] = load("small-3.keras")
    expect_close("head", kiln.compile(path.read_bytes()).run(inputs)["head"], expected["head"], 0)


@pytest.mark.parametrize("target", ["host", "reference"])
def test_a_stateful_layer_starts_afresh_after_a_reset(load, target):
    path, [(first, expected), (second, _)] = load("stateful-2.h5")
    model = kiln.compile(path, target=target)
    assert [port.name for port in model.inputs] == ["x0"]
    model.run(second)
    assert not np.allclose(model.run(first)["lstm"], expected["lstm"], atol=1e-3)
    model.reset()
    expect_close("lstm", model.run(first)["lstm"], expected["lstm"], 0)


def test_threads_read_at_once(load):
    path, _ = load("small-3.h5")
    with ThreadPoolExecutor(4) as pool:
        assert {graph.outputs[0].name for graph in pool.map(kiln.read, [path] * 8)} == {"head"}


def test_hdf5_stays_out_of_the_process_even_one_that_ignores_its_children(load):
    path, _ = load("small-3.h5")
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        kiln.read(path)
    finally:
        signal.signal(signal.SIGCHLD, handler)
    assert "libhdf5_serial" not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("name", ["small-3.keras", "small-3.h5"])
def test_a_file_that_is_cut_short_is_refused(load, name, tmp_path, capfd):
    content = load(name)[0].read_bytes()
    for length in (50, 700, len(content) // 2, len(content) - 1):
        (tmp_path / "model").write_bytes(content[:length])
        with pytest.raises(kiln.Error, match=r"damaged|cut short"):
            kiln.read(tmp_path / "model")
    assert capfd.readouterr().err == ""


def test_damage_to_hdf5_is_an_error_or_harmless(load, tmp_path):
    content, chance, refused = load("small-3.h5")[0].read_bytes(), random.Random(0), 0
    for _ in range(25):
        damaged = bytearray(content)
        for _ in range(20):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (tmp_path / "model").write_bytes(damaged)
        try:
            kiln.read(tmp_path / "model")
        except kiln.Error:
            refused += 1
    assert refused > 0


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        if "initializer" not in str(key):
            yield tree, key
            yield from places(tree[key])


def test_damage_to_an_architecture_is_an_error_or_harmless(load, tmp_path):
    path, _ = load("layers_within_layers-2.keras")
    shutil.unpack_archive(path, tmp_path, "zip")
    text, chance, refused = (tmp_path / "config.json").read_text(), random.Random(0), 0
    for _ in range(60):
        architecture = json.loads(text)
        holder, key = chance.choice(list(places(architecture)))
        holder[key] = chance.choice([None, -1, 0, 7, 2**62, "", "x0", [], [0, 0], {}])
        (tmp_path / "config.json").write_text(json.dumps(architecture))
        try:
            kiln.read(tmp_path)
        except kiln.Error:
            refused += 1
    assert refused > 0
