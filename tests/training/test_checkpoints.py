"""Saving and resuming."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import kiln
from tests.training.networks import batch_of, checkpoint_of, classifier, make_trainer

STORED = Path(__file__).with_name("version1.safetensors")


def test_a_run_that_is_killed_and_resumed_has_the_bits_of_an_unbroken_one(tmp_path):
    program = """if True:
        import itertools, sys
        from tests.training.networks import batch_of, make_trainer
        trainer = make_trainer(seed=3)
        trainer.lr = 0.02
        for step in itertools.count():
            trainer.step(batch_of(step, 8 + step % 5))
            trainer.save(sys.argv[1])
            print(step, flush=True)
    """
    path = tmp_path / "killed.safetensors"
    with subprocess.Popen(
        [sys.executable, "-c", program, path], cwd=Path(__file__).parents[2], stdout=subprocess.PIPE
    ) as run:
        for _ in range(7):
            run.stdout.readline()
        run.kill()
    assert run.returncode == -signal.SIGKILL

    resumed, unbroken = make_trainer(classifier(seed=1)), make_trainer(seed=3, threads=1)
    resumed.load(path)
    unbroken.lr, end = 0.02, resumed.steps + 10
    assert resumed.steps >= 7
    for trainer in (resumed, unbroken):
        trainer.fit(batch_of(step, 8 + step % 5) for step in range(trainer.steps, end))
    assert checkpoint_of(resumed, tmp_path) == checkpoint_of(unbroken, tmp_path)


def test_any_reader_of_safetensors_finds_the_weights_by_their_names(tmp_path):
    trainer = make_trainer()
    trainer.step(batch_of(0))
    tensors = safetensors.numpy.load(checkpoint_of(trainer, tmp_path))
    for name, weight in trainer.weights.items():
        np.testing.assert_array_equal(tensors[name], weight)


def test_a_checkpoint_of_version_1_loads():
    """It is of 150 steps of `make_trainer()`."""
    trainer, batch = make_trainer(classifier(seed=1)), batch_of(1000)
    trainer.load(STORED)
    assert (trainer.steps, trainer.lr) == (150, 0.03)
    assert (kiln.compile(trainer.graph)(batch["x"], batch["ids"]).argmax(1) == batch["label"]).all()


def with_version_2(content):
    return safetensors.numpy.save(safetensors.numpy.load(content), {"kiln": json.dumps({"version": 2})})


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda content: content[:-5], "damaged"),
        (lambda content: content[:100], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "checksum"),
        (lambda content: content.replace(b"checksum", b"chocksum"), "damaged"),
        (lambda content: safetensors.numpy.save(safetensors.numpy.load(content)), "no Trainer wrote it"),
        (with_version_2, "format version 2"),
    ],
)
def test_a_damaged_checkpoint_changes_nothing(spoil, words, tmp_path):
    (tmp_path / "bad").write_bytes(spoil(STORED.read_bytes()))
    expect_refusal(make_trainer(), tmp_path / "bad", words, tmp_path)


def expect_refusal(trainer, path, words, folder):
    before = checkpoint_of(trainer, folder)
    with pytest.raises(kiln.Error, match=f"{path.name}.*{words}"):
        trainer.load(path)
    assert checkpoint_of(trainer, folder) == before


@pytest.mark.parametrize(
    ("theirs", "ours", "words"),
    [
        ({"graph": classifier(4)}, {}, r"another model's: 'w.head' is float32\[4, 8\], not float32\[3, 8\]"),
        ({"train": "w.head"}, {}, "other weights were trained: it lacks"),
        ({}, {"train": "w.head"}, "other weights were trained: it also has"),
        ({"optimizer": kiln.optim.AdamW()}, {}, "its optimizer is AdamW"),
        ({"graph": classifier(seed=1), "train": "w.head"}, {"train": "w.head"}, "differ in 'w.conv', 'w.table'"),
    ],
)
def test_a_foreign_checkpoint_changes_nothing(theirs, ours, words, tmp_path):
    make_trainer(**theirs).save(tmp_path / "theirs")
    expect_refusal(make_trainer(**ours), tmp_path / "theirs", words, tmp_path)


def test_a_missing_file_or_folder_is_an_error(tmp_path):
    expect_refusal(make_trainer(), tmp_path / "absent", "No such file", tmp_path)
    with pytest.raises(kiln.Error, match="No such file"):
        make_trainer().save(tmp_path / "absent" / "file")
