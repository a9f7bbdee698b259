"""The two examples of training, run as their manual says."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def example(name, *words):
    return [sys.executable, ROOT / "examples" / name, *words]


def test_the_cnn_reaches_90_percent_and_the_same_bits_if_it_is_killed(tmp_path):
    subprocess.run([ROOT / "scripts/install_system_packages.sh", "dataset-fashion-mnist"], check=True)
    printed = subprocess.check_output(example("train_cnn.py", tmp_path / "unbroken"), text=True)
    print(printed)
    assert float(re.search(r"accuracy: ([\d.]+)%", printed)[1]) >= 90

    with subprocess.Popen(example("train_cnn.py", tmp_path / "killed"), stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.kill()
    assert "epoch 1" not in subprocess.check_output(example("train_cnn.py", tmp_path / "killed"), text=True)
    for name in ("checkpoint.safetensors", "cnn.kiln"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


def test_minilm_is_fine_tuned():
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--group", "generate"], cwd=ROOT, check=True)
    printed = subprocess.check_output(example("fine_tune.py"), text=True)
    print(printed)
    losses = list(map(float, re.findall(r"loss ([\d.]+)", printed)))
    assert losses[-1] < losses[0] / 2
    assert re.search(r"held out: [56] of 6", printed)
