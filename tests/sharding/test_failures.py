"""What goes wrong on one rank is an error on all, and never a hang."""

import ctypes
import os
import signal
import sys

import numpy as np
import pytest

import kiln
from bench.sharding.launch import JobError, on_ranks
from tests.sharding import networks
from tests.sharding.networks import assert_right
from tests.training.networks import batch_of, classifier, make_trainer

BY_ROWS = {"x": (3, 1, 1, 1)}


def refusal(action):
    with pytest.raises(kiln.Error) as caught:
        action()
    return str(caught.value)


def on_last(bad, good):
    return bad if kiln.rank() == kiln.rank_count() - 1 else good


def scaled(factor):
    return kiln.trace(lambda x: x * factor, kiln.Spec((4,)))


def make_bad_calls(folder):
    graph, inputs = networks.tables()
    model = kiln.compile(graph, shard={"table": (3, 1), "ids": (3,)}, parts="ids")
    good = inputs | {"ids": inputs["ids"][model.parts["ids"]]}
    other = kiln.compile(networks.mlp()[0], shard="auto")
    copies = kiln.compile(scaled(2), shard={"x": (1,)}, parts="x")
    if kiln.rank() == 0:  # neither of these is a call of all ranks
        kiln.plan(graph, 8, "x86-64-v3")
        os.waitpid(os.fork() or ctypes.CDLL(None).exit(0), 0)
    mistakes = {
        "expects": lambda: model.run(good | on_last({"ids": inputs["ids"]}, {})),
        "float64": lambda: model.run(good | on_last({"ids": np.zeros(16)}, {})),
        "idz": lambda: model.run(good | on_last({"idz": 1}, {})),
        "index": lambda: model.run(good | on_last({"ids": np.full(16, 96)}, {})),
        'different values of input "segments"': lambda: model.run(good | on_last({"segments": np.zeros(48, int)}, {})),
        "not using the same model": on_last(lambda: other.run(networks.mlp()[1]), lambda: model.run(good)),
        "the same part": lambda: copies(np.full(4, kiln.rank(), np.float32)),
        "same graph and weights": lambda: kiln.compile(scaled(on_last(3, 4)), shard="auto")(np.ones(4, np.float32)),
        "absent.onnx": lambda: kiln.compile(on_last(folder / "absent.onnx", graph), shard="auto"),
        "No such file": lambda: model.save(folder / "absent" / "model.kiln"),
    }
    for words, mistake in mistakes.items():
        assert words in refusal(mistake)
        assert_right(model.run(good), kiln.compile(graph, "reference").run(inputs))


def test_a_mistake_on_one_rank_is_an_error_on_all_and_the_next_call_works(tmp_path):
    on_ranks(3, make_bad_calls, tmp_path)


def make_bad_steps(folder):
    assert "different weights" in refusal(lambda: make_trainer(classifier(seed=on_last(1, 0)), shard="auto"))
    trainer = make_trainer(shard=BY_ROWS)
    assert "lacks the input 'x'" in refusal(lambda: trainer.step(on_last({}, batch_of(0))))
    trainer.step(batch_of(0))
    trainer.save(folder / "good")
    if kiln.rank() == 0:
        content = (folder / "good").read_bytes()
        (folder / "bad").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    trainer.step(batch_of(1))
    before, last_label_is_bad = trainer.weights, batch_of(2)
    last_label_is_bad["label"][-1] = 3
    mistakes = {
        "label": lambda: trainer.step(last_label_is_bad),
        "different values": lambda: trainer.step(batch_of(on_last(3, 2))),
        "checksum": lambda: trainer.load(folder / "bad"),
        "No such file": lambda: trainer.save(folder / "absent" / "file"),
    }
    for words, mistake in mistakes.items():
        assert words in refusal(mistake)
        np.testing.assert_equal((trainer.steps, trainer.weights), (2, before))


def test_a_step_that_fails_on_one_rank_changes_no_weight_on_any(tmp_path):
    on_ranks(3, make_bad_steps, tmp_path)


def train_until(ending, path):
    trainer = make_trainer(shard=BY_ROWS)
    for step in range(100):
        trainer.step(batch_of(step))
        trainer.save(path)
        if step == 4 and kiln.rank() == 1:
            {"kill": lambda: os.kill(os.getpid(), signal.SIGKILL), "raise": lambda: 1 / 0, "exit": sys.exit}[ending]()


@pytest.mark.parametrize(
    ("ending", "words"), [("kill", "rank 1 .* signal 9"), ("raise", "ZeroDivisionError"), ("exit", "rank 1 has ended")]
)
def test_a_rank_that_ends_ends_the_job_and_the_last_checkpoint_loads(ending, words, tmp_path):
    with pytest.raises(JobError, match=words) as caught:
        on_ranks(3, train_until, ending, tmp_path / "last")
    assert "time limit" not in str(caught.value)
    trainer = make_trainer()
    trainer.load(tmp_path / "last")
    assert trainer.steps == 5
