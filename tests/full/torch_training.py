"""Gradients and training against PyTorch's. test_torch.py runs it, in PyTorch's environment."""

import copy
import unittest

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import kiln
from bench.accuracy import tensor_error
from bench.training.networks import classifier
from bench.training.suite import BATCHES
from kiln import ops

STEPS = 20


def cross_entropy(outputs, batch):
    (logits,) = outputs.values()
    return ops.softmax_cross_entropy(logits, batch["label"])


def inputs_of(batch):
    return {name: torch.from_numpy(x) for name, x in batch.items() if name != "label"}


def exported(module, batch):
    return kiln.read(torch.export.export(copy.deepcopy(module), (), inputs_of(batch)))


def without_dropout(module):
    for layer in module.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0
    return module


class WithLoss(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, label, **inputs):
        return {"loss": functional.cross_entropy(self.model(**inputs), label)}


class Small(nn.Module):
    def __init__(self, sparse=False):
        super().__init__()
        self.table = nn.Embedding(50, 6, padding_idx=0, sparse=sparse)
        self.image = nn.Sequential(nn.Conv2d(2, 4, 3, 2, 1, bias=False), nn.BatchNorm2d(4), nn.GELU(), nn.Flatten())
        self.head = nn.Linear(6 + 4 * 9, 3)

    def forward(self, x, ids):
        return self.head(torch.cat([self.image(x), self.table(ids).mean(1)], 1))


def small_batch(step):
    random = np.random.default_rng(step)
    x = random.standard_normal((8, 2, 6, 6), dtype=np.float32)
    return {"x": x, "ids": random.integers(0, 50, (8, 4)), "label": random.integers(0, 3, 8)}


class Gradients(unittest.TestCase):
    def both(self, module, batch):
        """Kiln's gradients and PyTorch's, each as one vector."""
        tensors = {name: torch.from_numpy(x) for name, x in batch.items()}
        graph = kiln.read(torch.export.export(copy.deepcopy(module), (), tensors))
        names = [name for name, _ in module.named_parameters()]
        actual = kiln.compile(kiln.grad(graph, "loss", names)).run(batch)
        loss = module(**tensors)["loss"]
        expected = torch.autograd.grad(loss, list(module.parameters()), materialize_grads=True)
        self.assertAlmostEqual(actual["loss"] / loss.item(), 1, delta=1e-4)
        ours = np.concatenate([actual[f"grad.{name}"].ravel() for name in names])
        return ours, np.concatenate([gradient.numpy().ravel() for gradient in expected])

    def assert_match(self, module, batch):
        tolerances = tensor_error(*self.both(module, batch))
        print(f"{self.id()}: {tolerances:.3g} tolerances")
        self.assertLessEqual(tolerances, 1)

    def test_resnet18(self):
        """Of millions of activations a few are within float32's rounding of zero, and either side may take a ReLU the
        other way. So each element is compared in float64, and in float32 on small images and as a whole."""
        batch = {name: x[:2] for name, x in BATCHES["resnet18"](np.random.default_rng(0)).items()}
        for training in (False, True):
            module = WithLoss(classifier("resnet18")).train(training)
            self.assert_match(copy.deepcopy(module).double(), batch | {"x": batch["x"].astype(np.float64)})
            self.assert_match(module, batch | {"x": batch["x"][:, :, :64, :64].copy()})
            ours, theirs = self.both(module, batch)
            print(f"{self.id()}: {np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.2g} of the norm")
            self.assertLess(np.linalg.norm(ours - theirs), 1e-2 * np.linalg.norm(theirs))

    def test_minilm(self):
        batch = BATCHES["minilm"](np.random.default_rng(0))
        batch["input_ids"][:, 7] = 0  # the row for padding
        self.assert_match(WithLoss(classifier("minilm")).eval(), batch)

    def test_what_is_tied_detached_or_computed_without_gradients(self):
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.head = nn.Embedding(9, 4, scale_grad_by_freq=True), nn.Linear(4, 9, bias=False)
                self.head.weight = self.table.weight
                self.exponent = nn.Parameter(torch.tensor(2.0))
                self.turned = nn.Parameter(torch.randn(4, 4).T)
                self.memory = nn.LSTM(4, 4, batch_first=True)

            def forward(self, ids):
                x = self.memory(self.table(ids))[0] @ self.turned
                with torch.no_grad():
                    scale = x.abs().mean()
                return self.head((x * x.detach() + scale).abs() ** self.exponent).mean(1)

        torch.manual_seed(0)
        batch = {"ids": np.arange(12).reshape(3, 4) % 9, "label": np.array([1, 8, 3])}
        self.assert_match(WithLoss(Model()), batch)

    def test_ctc(self):
        random = np.random.default_rng(0)
        logits = random.standard_normal((50, 4, 12), dtype=np.float32) * 3
        rest = random.integers(1, 12, (4, 9)), np.array([50, 31, 20, 7]), np.array([9, 9, 0, 3])
        graph = kiln.trace(lambda logits: {"loss": ops.ctc_loss(logits, *rest).sum()}, kiln.Spec(logits.shape))
        _, actual = kiln.compile(kiln.grad(graph, "loss", "logits"))(logits)
        given = torch.tensor(logits, requires_grad=True)
        functional.ctc_loss(given.log_softmax(2), *map(torch.tensor, rest), reduction="sum").backward()
        np.testing.assert_allclose(actual, given.grad, rtol=0, atol=1e-4 * given.grad.abs().max().item())


class Training(unittest.TestCase):
    def compare(self, module, batches, ours, theirs, train=None):
        trainer = kiln.Trainer(exported(module, batches[0]), cross_entropy, ours, train)
        expected = []
        for batch in batches:
            theirs.zero_grad()
            loss = functional.cross_entropy(module(**inputs_of(batch)), torch.from_numpy(batch["label"]))
            loss.backward()
            theirs.step()
            expected.append(loss.item())
        actual = trainer.fit(batches)
        print(f"{self.id()}, {ours}: {np.abs(np.subtract(actual, expected)).max():.2g}")
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)
        return trainer

    def test_each_optimizer(self):
        for name, settings in [
            ("SGD", {"lr": 0.1}),
            ("SGD", {"lr": 0.05, "momentum": 0.9}),
            ("SGD", {"lr": 0.05, "momentum": 0.9, "nesterov": True, "weight_decay": 0.01}),
            ("Adam", {"lr": 0.01}),
            ("Adam", {"lr": 0.01, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
            ("AdamW", {"lr": 0.01, "weight_decay": 0.5}),
        ]:
            with self.subTest(name=name, **settings):
                torch.manual_seed(0)
                module = Small()
                theirs = getattr(torch.optim, name)(module.parameters(), **settings)
                batches = list(map(small_batch, range(STEPS)))
                trainer = self.compare(module, batches, getattr(kiln.optim, name)(**settings), theirs)
                for weight, value in trainer.weights.items():
                    np.testing.assert_allclose(value, module.state_dict()[weight], atol=1e-4, err_msg=weight)
                inputs = inputs_of(small_batch(99))
                (actual,) = kiln.compile(trainer.graph).run(inputs).values()
                np.testing.assert_allclose(actual, module.eval()(**inputs).detach(), atol=1e-3)

    def test_a_batch_norm_that_is_called_twice_beside_a_frozen_layer(self):
        class Twice(Small):
            def forward(self, x, ids):
                return super().forward(x, ids) + super().forward(x.flip(2), ids)

        torch.manual_seed(0)
        module = Twice()
        module.head.requires_grad_(False)
        batches = list(map(small_batch, range(STEPS)))
        trainer = self.compare(module, batches, kiln.optim.SGD(0.1), torch.optim.SGD(module.parameters(), 0.1))
        self.assertNotIn("head.weight", trainer.weights)
        np.testing.assert_allclose(trainer.weights["image.1.running_var"], module.image[1].running_var, rtol=1e-4)

    def test_a_model_in_training_mode_can_be_called_and_differentiated_first(self):
        graph, batch = exported(Small(), small_batch(0)), small_batch(0)
        slope = kiln.grad(graph, graph.outputs[0].name, "x")
        specs = [kiln.Spec(batch[name].shape, batch[name].dtype) for name in ("x", "ids")]
        penalised = kiln.trace(lambda x, ids: (slope(x, ids)[1] ** 2).sum(), *specs)
        losses = kiln.Trainer(penalised, lambda outputs, _: outputs["output"], kiln.optim.Adam(0.01)).fit(
            [batch] * STEPS
        )
        self.assertLess(losses[-1], losses[0] / 2)

    def test_dropout_between_recurrent_layers_and_of_channels(self):
        class Noisy(nn.Module):
            def __init__(self):
                super().__init__()
                self.memory, self.drop = nn.GRU(6, 3, 2, dropout=0.5, batch_first=True), nn.Dropout2d(0.5)

            def forward(self, x, ids):
                return self.memory(self.drop(x)[:, 0])[0][:, -1]

        module, batch = Noisy(), small_batch(0)
        trainer = kiln.Trainer(exported(module, batch), cross_entropy, kiln.optim.SGD(0))
        self.assertEqual(len(set(trainer.fit([batch] * 3))), 3)
        (actual,) = kiln.compile(trainer.graph).run(inputs_of(batch)).values()
        np.testing.assert_allclose(actual, module.eval()(**inputs_of(batch)).detach(), atol=1e-5)

    def test_other_state_is_refused(self):
        module = Small()
        module.image[1] = nn.InstanceNorm2d(4, track_running_stats=True)
        with self.assertRaisesRegex(kiln.Error, "image.1.running_mean"):
            kiln.Trainer(exported(module, small_batch(0)), cross_entropy, kiln.optim.SGD())

    def test_lazy_adam_is_sparse_adam(self):
        torch.manual_seed(0)
        module = Small(sparse=True)
        theirs = torch.optim.SparseAdam(module.table.parameters(), 0.1)
        self.compare(module, list(map(small_batch, range(STEPS))), kiln.optim.LazyAdam(0.1), theirs, "table.*")

    def test_the_networks_of_the_benchmark(self):
        for name, size in {"cnn": 32, "resnet18": 4, "minilm": 4}.items():
            with self.subTest(name):
                module = without_dropout(classifier(name))
                draws = [BATCHES[name](np.random.default_rng(step)) for step in range(STEPS)]
                batches = [{key: x[:size] for key, x in batch.items()} for batch in draws]
                self.compare(
                    module, batches, kiln.optim.SGD(1e-4, 0.9), torch.optim.SGD(module.parameters(), 1e-4, 0.9)
                )
