"""kiln tune and its records. Which options win depends on the machine, so search_test.cpp checks the search."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import kiln
from tests.support import models
from tests.support.command import KILN, UNSUPPORTED, refusal, succeed
from tests.support.terminal import drawn_by

# As the first release wrote it. Never change this file: every later release must read it.
VERSION_1 = Path(__file__).with_name("version_1.json")
CONVOLUTION = json.loads(VERSION_1.read_text())["records"][0]["decision"]
OTHER_MODELS_RECORD = {"decision": "convolution of [1, 9, 9, 8] with [3, 3, 8, 8]", "option": "F(2,3)"}


def convolution(folder, name="layer"):
    """One for which the estimates choose Winograd."""
    weights = np.random.default_rng(0).standard_normal((32, 32, 3, 3), np.float32)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Conv", ["x", f"{name}.w"], ["y"], name=name, pads=[1] * 4)],
        name,
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 32, 28, 28])],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(weights, f"{name}.w")],
    )
    onnx.save(onnx.helper.make_model(graph), folder / f"{name}.onnx")
    return folder / f"{name}.onnx"


@pytest.fixture
def model(tmp_path):
    return convolution(tmp_path)


@pytest.fixture
def records(model, tmp_path):
    """For this machine, with one record that makes the model's convolution direct."""
    path = tmp_path / "records.json"
    succeed("tune", model, "--budget=1e-9", "--threads=1", "-o", path)
    return edited(path, path, records=[{"decision": CONVOLUTION, "option": "direct"}])


def edited(source, path, **changes):
    path.write_text(json.dumps({**json.loads(source.read_text()), **changes}))
    return path


def weight_bytes(model, *options):
    """Winograd's weights are larger."""
    return json.loads(succeed("inspect", model, "--json", *options).stdout)["variants"][0]["weight_bytes"]


DIRECT_BYTES = 32 * 32 * 3 * 3 * 4


def test_a_search_writes_what_it_reports_and_the_result_is_right(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = json.loads(succeed("tune", model, "--budget=600", "--threads=1", "--json").stdout)
    assert (report["output"], report["complete"], report["wrong"]) == ("layer.tuning.json", True, [])
    assert report["tried"] >= 3
    saved = json.loads(Path(report["output"]).read_text())
    assert (saved["version"], saved["target"], saved["threads"]) == (1, report["target"], 1)
    assert {it["decision"]: it["option"] for it in saved["records"]} == {
        it["decision"]: it["option"] for it in report["gains"]
    }
    succeed("verify", model, "--tuning", report["output"])


def test_a_budget_that_is_too_small_says_so(model, tmp_path):
    assert "before the model had been" in succeed("tune", model, "--budget=1e-9", "-o", tmp_path / "t.json").stdout


def test_a_search_keeps_the_records_of_other_models(records, tmp_path):
    edited(records, records, records=[OTHER_MODELS_RECORD])
    assert "has 1 record\n" in succeed("tune", models.affine(tmp_path), "--threads=1", "-o", records).stdout
    assert json.loads(records.read_text())["records"] == [OTHER_MODELS_RECORD]


@pytest.mark.parametrize(("change", "cause"), [({"threads": 7}, "--threads 7"), ({"cpu": "Z80"}, '"Z80"')])
def test_measurements_of_different_machines_are_not_mixed(model, records, change, cause):
    before = edited(records, records, **change).read_bytes()
    assert cause in refusal("tune", model, "--threads=1", "-o", records)
    assert records.read_bytes() == before
    assert weight_bytes(model, "--tuning", records) == DIRECT_BYTES


@pytest.mark.parametrize("change", [{"threads": 7}, {"cpu": "Z80"}, {"target": "z80"}])
def test_a_file_without_records_belongs_to_no_machine(model, records, change):
    here = json.loads(edited(records, records, records=[]).read_text())
    succeed("tune", model, "--budget=1e-9", "--threads=1", "-o", edited(records, records, **change))
    assert json.loads(records.read_text()) == here


@pytest.mark.parametrize("record", [OTHER_MODELS_RECORD, {"decision": CONVOLUTION, "option": "F(9,3)"}])
def test_records_of_which_none_applies_are_noted(model, records, record, tmp_path):
    edited(records, records, records=[record])
    for command in [("compile", "-o", tmp_path / "model.kiln"), ("run",), ("verify",)]:
        assert succeed(*command, model, "--tuning", records).stderr.count("note: no record in") == 1
    with pytest.warns(UserWarning, match="no record in .*records.json") as caught:
        kiln.compile(model, tuning=records)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("entries", [[], [OTHER_MODELS_RECORD, {"decision": CONVOLUTION, "option": "direct"}]])
def test_nothing_is_noted_if_a_record_applies_or_there_is_none(model, records, entries):
    assert succeed("inspect", model, "--tuning", edited(records, records, records=entries)).stderr == ""
    kiln.compile(model, tuning=records)


def test_records_apply_whatever_a_model_calls_its_layers(records, tmp_path):
    other = convolution(tmp_path, "other")
    assert weight_bytes(other) > weight_bytes(other, "--tuning", records) == DIRECT_BYTES


def test_the_command_and_python_make_the_same_artifact_of_the_same_records(model, records, tmp_path):
    succeed("compile", model, "--tuning", records, "-o", tmp_path / "command.kiln")
    kiln.compile(model, tuning=records).save(tmp_path / "python.kiln")
    kiln.compile(model).save(tmp_path / "default.kiln")
    command, python, default = ((tmp_path / f"{name}.kiln").read_bytes() for name in ["command", "python", "default"])
    assert command == python != default


def test_version_1_is_still_followed(model):
    assert weight_bytes(model, "--target=x86-64-v3", "--tuning", VERSION_1) == DIRECT_BYTES


def test_unknown_options_and_keys_are_ignored(model, records):
    edited(records, records, records=[{"decision": CONVOLUTION, "option": "F(9,3)", "note": 1}], author="me")
    assert weight_bytes(model, "--tuning", records) == weight_bytes(model)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "recipe"}, "not a file that `kiln tune` wrote"),
        ({"version": "1"}, '"version" has a value of the wrong kind'),
        ({"target": "z80"}, 'for the target "z80"'),
        ({"records": [{"decision": "d"}]}, '"option" is missing'),
        ({"records": [3]}, "is missing"),
    ],
)
def test_records_that_cannot_be_used_are_refused_and_left_alone(model, records, tmp_path, change, cause):
    before = edited(records, records, **change).read_bytes()
    assert cause in refusal("compile", model, "--tuning", records, "-o", tmp_path / "model.kiln")
    assert cause in refusal("tune", model, "--threads=1", "-o", records)
    with pytest.raises(kiln.Error, match=cause):
        kiln.compile(model, tuning=records)
    assert records.read_bytes() == before


@pytest.mark.parametrize("text", [b"", b'{"format": "kiln tun', b"\xff\x00", b"[1e999]"])
def test_a_damaged_file_is_refused(model, tmp_path, text):
    (tmp_path / "t.json").write_bytes(text)
    assert "damaged" in refusal("run", model, "--tuning", tmp_path / "t.json")


def test_a_newer_file_is_unsupported(model, records):
    assert "version 2" in refusal("run", model, "--tuning", edited(records, records, version=2), code=UNSUPPORTED)


def test_mistakes_are_named(model, records, tmp_path):
    artifact = tmp_path / "model.kiln"
    succeed("compile", model, "-o", artifact)
    for budget in ["0", "-1", "nan", "soon"]:
        assert "--budget" in refusal("tune", model, f"--budget={budget}")
    assert "needs its source" in refusal("tune", artifact)
    assert "needs its source" in refusal("run", artifact, "--tuning", records)
    assert "interpreter" in refusal("tune", model, "--target=reference")
    assert "--tuning" in refusal("run", model, "--target=reference", "--tuning", records)
    assert "No such file" in refusal("tune", model, "-o", tmp_path / "nowhere/t.json")
    assert "No such file" in refusal("run", model, "--tuning", tmp_path / "none.json")
    assert "overwrite the model" in refusal("tune", model, "-o", model)
    assert "overwrite the file of --tuning" in refusal("compile", model, "--tuning", records, "-o", records)
    for options in [{"tuning": {}}, {"tuning": records, "target": "reference"}]:
        with pytest.raises(kiln.Error, match="tuning"):
            kiln.compile(model, **options)


def test_a_terminal_shows_progress(tmp_path):
    assert "tuning: 0 tried" in drawn_by(KILN, "tune", models.affine(tmp_path), "-o", tmp_path / "t.json")


def test_ctrl_c_saves_and_reports_before_it_ends_the_process(tmp_path):
    screen, terminal = pty.openpty()
    command = [KILN, "tune", models.EXAMPLE, "--budget=600", "--json", "-o", tmp_path / "t.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        drawn = b""
        while b"tuning:" not in drawn:
            drawn += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    os.close(screen)
    assert (process.returncode, report["complete"], report["interrupted"]) == (-signal.SIGINT, False, True)
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]
    assert json.loads((tmp_path / "t.json").read_text())["version"] == 1
