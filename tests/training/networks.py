"""A small classifier with a table, a batch norm and a dropout, and batches for it."""

import subprocess
import sys

import numpy as np

import kiln
from kiln import Spec, ops
from tests.training.differences import normal


def network(x, ids, w):
    y = ops.batch_norm(ops.conv(x, w["conv"]), w["mean"], w["var"], w["gain"], training=True)
    features = ops.concatenate([ops.relu(y).mean((2, 3)), w["table"][ids].sum(1)], 1)
    return {"logits": ops.linear(ops.dropout(features, 0.2), w["head"])}


def classifier(classes=3, seed=0):
    shapes = {"conv": (4, 1, 3, 3), "table": (20, 4), "head": (classes, 8)}
    weights = {name: np.float32(normal(*shape, seed=seed) / 3) for name, shape in shapes.items()}
    weights |= {"mean": np.zeros(4, np.float32), "var": np.ones(4, np.float32), "gain": np.ones(4, np.float32)}
    return kiln.trace(network, Spec(("n", 1, 6, 6)), Spec(("n", 2), "int64"), weights)


def cross_entropy(outputs, batch):
    return ops.softmax_cross_entropy(outputs["logits"], batch["label"])


def make_trainer(graph=None, optimizer=None, **options):
    return kiln.Trainer(graph or classifier(), cross_entropy, optimizer or kiln.optim.Adam(0.03), **options)


def batch_of(step, size=16):
    random = np.random.default_rng(step)
    ids = random.integers(0, 20, (size, 2))
    ids[:, 1] = ids[:, 0]
    return {"x": random.standard_normal((size, 1, 6, 6), np.float32) + 2, "ids": ids, "label": ids[:, 0] % 3}


def checkpoint_of(trainer, folder):
    trainer.save(folder / "now.safetensors")
    return (folder / "now.safetensors").read_bytes()


def command(*words):
    return subprocess.run([sys.executable, "-m", "kiln", *map(str, words)], capture_output=True, text=True)
