"""What the saved cases of PyTorch show beyond their outputs, and the options for reading them."""

import contextlib
import json
import random
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import entry_points

import numpy as np
import pytest

import kiln
from tests.formats.case import Case
from tests.formats.replay import expect_close, replay
from tests.formats.suites import descriptions, operators

LEAST_CORE_SHARE = 0.9


@pytest.fixture
def cases(saved):
    return saved("pytorch")


def first_run(folder):
    return folder / "model.pt2", *Case.load(folder).runs[0]


def test_the_cases_cover_core_aten(cases):
    core = set((cases / "core_operators" / "core_operators.txt").read_text().split())
    missing = core - operators("pytorch")
    assert len(core) > 150
    assert 1 - len(missing) / len(core) >= LEAST_CORE_SHARE, sorted(missing)


@pytest.mark.parametrize("name", [name for name in descriptions("pytorch") if "pickled" in name])
def test_no_pickle_is_executed(cases, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replay(cases / name)
    assert not list(tmp_path.iterdir())


def test_the_pickles_of_those_cases_would_leave_a_trace(cases, tmp_path):
    """The first object in this one is the trap. Those after it need PyTorch."""
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    subprocess.run(
        [sys.executable, "-c", script, cases / "pickled_plainly/model.pt"], cwd=tmp_path, capture_output=True
    )
    assert (tmp_path / "unpickled").exists()


def test_reading_an_archive_does_not_look_for_torch(cases):
    script = """
import sys
class Watcher:
    def find_spec(self, name, *rest): assert not name.startswith("torch")
sys.meta_path.insert(0, Watcher())
import kiln
kiln.read(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", script, cases / "weights/model.pt2"], check=True)


def test_the_backend_of_torch_compile_is_registered():
    assert entry_points(group="torch_dynamo_backends")["kiln"].value == "kiln._dynamo:backend"


def test_nested_inputs_and_outputs_are_named_by_their_paths(cases):
    graph = kiln.read(cases / "nested/model.pt2")
    assert [port.name for port in graph.inputs] == ["x", "extras_shift", "extras_list_0", "extras_list_1"]
    assert [port.name for port in graph.outputs][:4] == ["same", "pair.first", "pair.second", "rest.1"]


def test_shapes_fix_open_sizes_for_every_input(cases):
    path, inputs, expected = first_run(cases / "gpt2")
    model = kiln.compile(path, shapes={"input_ids": (2, 5)}, target="reference")
    assert model.outputs[0].shape == (2, 5, 11)
    expect_close("logits", model.run(inputs)["logits"], expected["logits"], 0)


def test_shapes_give_names_to_symbols(cases):
    path, inputs, expected = first_run(cases / "gpt2")
    model = kiln.compile(path, shapes=dict.fromkeys(inputs, ("batch", "length")), target="reference")
    assert model.outputs[0].shape == ("batch", "length", 11)
    expect_close("logits", model.run(inputs)["logits"], expected["logits"], 0)


def test_a_shape_beyond_the_exported_range_is_refused_at_once(cases):
    with pytest.raises(kiln.Error, match="of at most"):
        kiln.read(cases / "related_sizes/model.pt2", shapes={"x": (40,), "y": (21,)})


def test_a_fixed_size_stays_if_a_number_may_have_come_from_it(cases):
    path = cases / "views/model.pt2"
    port = next(port for port in kiln.read(path).inputs if port.shape and isinstance(port.shape[0], int))
    kiln.read(path, shapes={port.name: port.shape})
    for size in port.shape[0] + 1, "batch":
        with pytest.raises(kiln.Error, match=r"cannot change: .* computed from it\n.*dynamic_shapes="):
            kiln.read(path, shapes={port.name: (size, *port.shape[1:])})


def test_a_fixed_batch_can_be_opened(cases):
    path, inputs, expected = first_run(cases / "core_operators")
    found = kiln.compile(path, shapes={"input": ("batch", 3)})(np.stack([inputs["input"]] * 4))
    expect_close("output", found, np.stack([expected["output"]] * 4), 0)


def test_an_input_can_become_a_constant(cases):
    path, inputs, expected = first_run(cases / "loops")
    model = kiln.compile(kiln.read(path, constants={"limit": inputs["limit"]}), target="reference")
    expect_close("result", model(inputs["x"])[1], expected["output_0.1"], 0)


def test_a_number_is_an_input_if_it_was_left_open(cases):
    assert kiln.compile(cases / "open_number/model.pt2")(np.ones(6, np.float32), 4).tolist() == [4] * 4


def test_a_cut_leaves_out_what_is_unsupported(cases):
    graph = kiln.read(cases / "unsupported/model.pt2", inputs=["linalg_pinv"], outputs=["relu"])
    assert [port.name for port in graph.inputs] == ["linalg_pinv"]
    assert kiln.compile(graph)(np.eye(3, dtype=np.float32) * 2 - 1).tolist() == np.eye(3).tolist()


def test_a_cut_keeps_the_writes_to_what_it_gives(cases):
    path, inputs, expected = first_run(cases / "through_views")
    found = kiln.compile(kiln.read(path, outputs=["output_1", "select_1"]), target="reference").run(inputs)
    expect_close("row", found["output_1"], expected["output_1"], 0)
    # An inner tensor is taken as its node made it.
    assert found["select_1"].tolist() == inputs["x"][:, :, 1].tolist()


@pytest.mark.parametrize("name", ["state", "state_core"])
def test_buffers_start_as_they_were_saved_and_survive_a_cut(cases, name):
    runs = Case.load(cases / name).runs
    model = kiln.compile(kiln.read(cases / name / "model.pt2", outputs=["output_1"]))
    assert [port.name for port in model.inputs] == ["x"]
    for _ in range(2):
        for inputs, expected in runs:
            expect_close("average", model(inputs["x"]), expected["output_1"], 0)
        model.reset()


def test_a_written_input_can_be_kept_as_state(cases):
    model = kiln.compile(cases / "written_input/model.pt2", state={"cache.updated": "cache"})
    assert model(np.ones(3, np.float32)).tolist() == [1, 1, 1]


def test_other_weights_are_refused(cases):
    with pytest.raises(kiln.Error, match="holds its own weights"):
        kiln.read(cases / "weights/model.pt2", weights=cases)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_compressed_archive_is_read(cases, tmp_path):
    path = shutil.copytree(cases / "weights", tmp_path / "case") / "model.pt2"
    write_archive(path, members_of(path), zipfile.ZIP_DEFLATED)
    replay(path.parent, "reference")


def test_a_weight_that_is_cut_short_is_named(cases, tmp_path):
    members = members_of(cases / "core_operators/model.pt2")
    members["model/data/weights/weight_0"] = bytes(8)
    with pytest.raises(kiln.Error, match='weight "weight": it reaches past the end'):
        kiln.read(write_archive(tmp_path / "short.pt2", members))


def test_a_truncated_archive_is_an_error(cases):
    content = (cases / "weights/model.pt2").read_bytes()
    for length in range(100, len(content) - 30, len(content) // 40):
        with pytest.raises(kiln.Error, match="truncated"):
            kiln.read(content[:length])


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places_in(tree[key])


@pytest.mark.parametrize("name", ["weights", "state", "loops", "open_writes", "convolutions", "recurrent", "gradients"])
def test_a_damaged_program_is_an_error_or_a_model(cases, name, tmp_path):
    members, chance = members_of(cases / name / "model.pt2"), random.Random(name)
    program = json.loads(members["model/models/model.json"])
    nodes = list(places_in(program["graph_module"]["graph"]["nodes"]))
    everywhere = list(places_in(program))
    for _ in range(25):
        holder, key = chance.choice(chance.choice([nodes, everywhere]))
        original, (other, other_key) = holder[key], chance.choice(nodes)
        holder[key] = chance.choice([None, -1, 0, 2**62, "x", [], json.loads(json.dumps(other[other_key]))])
        path = write_archive(tmp_path / "damaged.pt2", members | {"model/models/model.json": json.dumps(program)})
        holder[key] = original
        with contextlib.suppress(kiln.Error):
            kiln.read(path)
