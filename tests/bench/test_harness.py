import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest

from bench import report, suite
from bench.engines import PEERS, Engine, load_onnxruntime
from bench.inputs import sample_inputs
from bench.measure import Measurement, Plan, Race, measure
from bench.worker import Session, Worker

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/fashion_mnist.onnx"
ONE_CALL = Plan(threads=(1,), rounds=1, round_seconds=0)


def load_biased(model, threads, shapes):
    run = load_onnxruntime(model, threads, shapes)
    return lambda inputs: {name: tensor + 0.01 for name, tensor in run(inputs).items()}


def load_repeating(model, threads, shapes):
    run, first = load_onnxruntime(model, threads, shapes), {}
    return lambda inputs: first.setdefault("answer", run(inputs))


def load_refusing(model, threads, shapes):
    raise ValueError("no such operator")


def load_dying(model, threads, shapes):
    os._exit(9)


def run_bench(*arguments):
    return subprocess.run([sys.executable, "-m", "bench", *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (load_biased, "faulty is wrong"),
        (load_repeating, "faulty is wrong"),
        (load_refusing, "faulty: no such operator"),
        (load_dying, "faulty's process ended with status 9"),
    ],
)
def test_a_faulty_engine_gets_no_time(load, message):
    with pytest.raises(RuntimeError, match=message):
        measure(suite.find(str(EXAMPLE)), [Engine("faulty", "onnxruntime", load)], ONE_CALL)
    assert multiprocessing.active_children() == []


def test_a_peer_that_cannot_run_a_model_is_left_out(capsys):
    engines = [PEERS[0], Engine("faulty", "onnxruntime", load_refusing, may_fail=True)]
    (race,) = measure(suite.find(str(EXAMPLE)), engines, ONE_CALL)
    assert list(race.engines) == ["onnxruntime"]
    assert "warning: left out: faulty: no such operator" in capsys.readouterr().err
    assert multiprocessing.active_children() == []


def test_a_model_that_ignores_its_input_is_called_out(tmp_path, capsys):
    text = '<ir_version: 8, opset_import: ["": 18]> faded (float[4] x) => (float[4] y) { y = Sub(x, x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "faded.onnx")
    measure(suite.find(str(tmp_path / "faded.onnx")), PEERS, ONE_CALL)
    assert "only 0 tolerances apart" in capsys.readouterr().err


def test_inputs_are_made_up_only_where_none_are_stored(tmp_path, capsys):
    assert sample_inputs(suite.find(str(EXAMPLE)))["images"].shape == (10, 1, 28, 28)
    assert capsys.readouterr().err == ""
    assert sample_inputs(suite.find(shutil.copy(EXAMPLE, tmp_path)))["images"].shape == (1, 1, 28, 28)
    assert "the inputs are random" in capsys.readouterr().err


def test_an_engine_is_stopped_between_its_turns():
    with closing(Worker(PEERS[0])) as worker:
        worker.ask(Session.load, EXAMPLE, 2, {})
        (process,) = multiprocessing.active_children()
        deadline = time.monotonic() + 30  # A signal takes effect a little after it is sent.
        while "T (stopped)" not in Path(f"/proc/{process.pid}/status").read_text():
            assert time.monotonic() < deadline


def test_a_ratio_above_one_means_that_kiln_is_faster():
    def race(model, threads, **latencies):
        return Race(model, threads, {name: Measurement(seconds, 0, 1, 1, 1) for name, seconds in latencies.items()})

    races = [
        race("a", 1, kiln=1, onnxruntime=8, symbolic=2),
        race("a", 2, kiln=1, onnxruntime=5, openvino=3, symbolic=1),
        race("b", 1, kiln=2, onnxruntime=1, symbolic=2),
    ]
    result = report.make_report(races)
    assert [(row.ratio, row.symbolic_ratio) for row in result.tables[0].rows] == [(8, 0.5), (0.5, 1)]
    assert [table.geometric_mean for table in result.tables] == pytest.approx([2, 3])
    lines = report.as_text(result).replace(" ", "").splitlines()
    assert "|a|1000.000|8000.000|2000.000|8.00x|0.50x|" in lines


def test_results_become_a_table_and_a_chart(tmp_path):
    engines = {"kiln": Measurement(0.002, 0, 1.5, 1, 2**20), "onnxruntime": Measurement(0.003, 0, None, 1, 2**21)}
    (tmp_path / "results.json").write_text(report.as_json(report.make_report([Race("$a<b$", 2, engines)])))
    command = [sys.executable, "-m", "bench.publish", tmp_path / "results.json", "--chart", tmp_path / "chart.svg"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).replace(" ", "").splitlines()
    assert lines[2] == "|$a<b$|2,3,none|1.50|1.5|1,2,none|"
    assert {"$a<b$", "1.50"} <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_the_command_measures_any_file_and_goes_on_after_a_bad_one(tmp_path):
    (tmp_path / "bad.onnx").write_text("not a model")
    result = run_bench(tmp_path / "bad.onnx", EXAMPLE, "--threads=2", "--rounds=1", "--symbolic", "--json")
    assert result.returncode == 1
    assert f"error: {tmp_path}/bad.onnx" in result.stderr
    assert f"error: {EXAMPLE}" not in result.stderr
    (table,) = json.loads(result.stdout)["tables"]
    (row,) = table["rows"]
    assert (table["threads"], row["model"]) == (2, str(EXAMPLE))
    assert list(row["engines"]) == ["kiln", "onnxruntime", "openvino", "symbolic"]


def test_the_command_names_an_unknown_model():
    result = run_bench("resnet19")
    assert result.returncode == 2
    assert "resnet19 is neither a file nor one of resnet18" in result.stderr
