"""kiln.Trainer, but for its optimizers and checkpoints."""

import io
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import kiln
from kiln import Spec, _trainer, ops
from tests.training.differences import normal
from tests.training.networks import batch_of, checkpoint_of, classifier, cross_entropy, make_trainer


def test_it_learns_and_gives_a_graph_for_inference():
    trainer = make_trainer()
    losses = trainer.fit(map(batch_of, range(150)))
    assert (trainer.steps, len(losses)) == (150, 150)
    assert np.mean(losses[-10:]) < losses[0] / 4

    batch = batch_of(1000, 200)
    model = kiln.compile(trainer.graph)
    logits = model(batch["x"], batch["ids"])
    assert (logits.argmax(1) == batch["label"]).all()
    # Neither a dropout nor the rest of the batch has a part in it.
    np.testing.assert_allclose(model(batch["x"][:1], batch["ids"][:1]), logits[:1], atol=1e-5)
    assert kiln.compile(trainer.graph, shapes={"x": (2, 1, 6, 6), "ids": (2, 2)}).outputs[0].shape == (2, 3)


def test_a_graph_and_weights_that_were_taken_stay_as_they_were():
    trainer, inputs = make_trainer(), list(batch_of(0).values())[:2]
    graph, weights = trainer.graph, trainer.weights
    before = kiln.compile(graph)(*inputs)
    trainer.step(batch_of(0))
    np.testing.assert_array_equal(kiln.compile(graph)(*inputs), before)
    assert (weights["w.head"] != trainer.weights["w.head"]).all()


def test_running_statistics_move_as_in_pytorch_each_time_that_a_layer_is_applied():
    def twice(x, gain, mean, var):
        return sum(ops.batch_norm(y, mean, var, gain, training=True, momentum=0.25) for y in (x, 2 * x)) * x

    x, ones = normal(5, 3), np.ones(3)
    trainer = kiln.Trainer(kiln.trace(twice, Spec(x.shape, x.dtype), ones, 0 * ones, ones), total, kiln.optim.SGD())
    trainer.step({"x": x})
    np.testing.assert_allclose(trainer.weights["mean"], x.mean(0) * (0.25 * 0.75 + 0.5))
    np.testing.assert_allclose(trainer.weights["var"], 0.75**2 + x.var(0, ddof=1) * (0.25 * 0.75 + 1))


def total(outputs, _):
    return outputs["output"].sum()


def test_only_the_chosen_weights_are_trained():
    trainer = make_trainer(train=["*.he?d", "w.table"])
    assert set(trainer.weights) == {"w.head", "w.table", "w.mean", "w.var"}
    before = trainer.weights
    trainer.step(batch_of(0))
    assert all((trainer.weights[name] != before[name]).any() for name in before)


def test_one_step_serves_every_rate_and_batch_size(monkeypatch):
    compiles, compile = [], _trainer.compile_native
    monkeypatch.setattr(_trainer, "compile_native", lambda *given: compiles.append(1) or compile(*given))
    trainer = make_trainer()
    trainer.step(batch_of(0))
    trainer.lr, before = 0, trainer.weights["w.head"]
    trainer.step(batch_of(1, 7))
    np.testing.assert_array_equal(trainer.weights["w.head"], before)
    trainer.lr = 0.5
    trainer.step(batch_of(2, 3))
    assert np.abs(trainer.weights["w.head"] - before).max() > 0.1
    assert (compiles, trainer.lr) == ([1], 0.5)


def test_the_seed_and_the_step_decide_the_dropout():
    def losses(**options):
        return make_trainer(optimizer=kiln.optim.SGD(0), **options).fit([batch_of(0)] * 3)

    assert losses(seed=5, threads=1) == losses(seed=5, threads=2)
    assert len({*losses(seed=5), *losses(seed=6)}) == 6


@pytest.mark.parametrize("options", [{"target": "reference"}, {"recompute": True}, {"target": "x86-64-v3"}], ids=str)
def test_other_ways_to_compile_train_alike(options):
    batches = list(map(batch_of, range(5)))
    np.testing.assert_allclose(make_trainer(**options).fit(batches), make_trainer().fit(batches), rtol=1e-4)


def test_small_steps_add_up_in_a_float16_weight():
    graph = kiln.trace(lambda x, w: x * w, Spec((1,), "float16"), np.float16([1]))
    trainer = kiln.Trainer(graph, total, kiln.optim.SGD(1e-4))
    trainer.fit([{"x": np.float16([1])}] * 100)
    assert trainer.weights["w"] == np.float16(0.99)
    assert kiln.compile(trainer.graph)(np.float16([1])) == np.float16(0.99)


def test_a_teacher_in_the_loss_is_not_trained_although_its_weights_have_the_same_names():
    student, teacher = (kiln.trace(lambda x, w: x * w, Spec((1,)), np.float32([w])) for w in (0, 3))
    trainer = kiln.Trainer(
        student, lambda y, batch: ((y["output"] - teacher(batch["x"])) ** 2).sum(), kiln.optim.SGD(0.25)
    )
    assert trainer.fit([{"x": np.float32([1])}] * 3) == [9, 2.25, 0.5625]


def test_a_loss_that_calls_the_model_or_its_gradient_has_the_weights_of_the_moment():
    graph = kiln.trace(lambda x, w: x * w, Spec((1,)), np.float32([2]))
    slope = kiln.grad(graph, "output", "x")

    def loss(outputs, batch):
        return (outputs["output"] * graph(batch["x"]) + slope(batch["x"])[1] ** 2).sum()

    assert kiln.Trainer(graph, loss, kiln.optim.SGD(0.125)).fit([{"x": np.float32([1])}] * 3) == [8, 2, 0.5]


def test_a_branch_follows_the_weight_that_decides_it():
    graph = kiln.trace(
        lambda x, w: ops.cond(w.sum() > 0, lambda: x * w, lambda: x * w * 100), Spec((1,)), np.float32([0.5])
    )
    trainer = kiln.Trainer(graph, total, kiln.optim.SGD(1))
    trainer.step({"x": np.float32([1]), "file": "unused.png"})
    assert kiln.compile(trainer.graph)(np.float32([1])) == -50


def test_a_batch_norm_needs_two_values(tmp_path):
    ones = np.ones(3, np.float32)
    graph = kiln.trace(lambda x, *w: ops.batch_norm(x, *w, training=True), Spec(("n", 3)), ones, ones, ones)
    trainer = kiln.Trainer(graph, total, kiln.optim.SGD())
    before = checkpoint_of(trainer, tmp_path)
    with pytest.raises(kiln.Error, match=r"more than one value in each channel of \[1, 3\]"):
        trainer.step({"x": ones[None]})
    assert checkpoint_of(trainer, tmp_path) == before


@pytest.mark.parametrize("way", ["branch", "recompute"])
def test_an_index_that_the_loss_never_needed_does_not_fail_the_step_halfway(way):
    def model(ids, table, layers):
        def looked_up():
            return ops.sin(table[ids[:, None], np.arange(8)[None]])[:64]

        x = ops.cond(ids[0] >= 0, looked_up, lambda: ops.zeros((64, 8), "float64")) if way == "branch" else looked_up()
        for w in layers:
            x = ops.tanh(x @ w)
        return x

    graph = kiln.trace(model, Spec((128,), "int64"), normal(5, 8), [normal(8, 8, seed=i) for i in range(12)])
    trainers = [kiln.Trainer(graph, total, kiln.optim.Adam(), recompute=way == "recompute") for _ in range(2)]
    for trainer, unused in zip(trainers, (0, 7), strict=True):
        trainer.step({"ids": np.where(np.arange(128) == 64, unused, np.arange(128) % 5)})
    np.testing.assert_array_equal(*(trainer.weights["table"] for trainer in trainers))


def test_weights_that_have_become_nan_do_not_replace_a_checkpoint(tmp_path):
    trainer = kiln.Trainer(
        kiln.trace(lambda x, w: ops.sqrt(x * w), Spec((1,)), np.float32([1])), total, kiln.optim.Adam()
    )
    before = checkpoint_of(trainer, tmp_path)
    trainer.step({"x": np.float32([0])})
    with pytest.raises(kiln.Error, match="NaN of the weight 'w'"):
        checkpoint_of(trainer, tmp_path)
    assert (tmp_path / "now.safetensors").read_bytes() == before


def test_a_checkpoints_tensors_make_a_graph_for_inference(tmp_path):
    trainer, inputs = make_trainer(), list(batch_of(0).values())[:2]
    trainer.step(batch_of(0))
    graph = classifier().for_inference(safetensors.numpy.load(checkpoint_of(trainer, tmp_path)))
    np.testing.assert_array_equal(kiln.compile(graph)(*inputs), kiln.compile(trainer.graph)(*inputs))
    for weights, words in [
        ({"w.tail": 0}, "no float weight named 'w.tail'"),
        ({"w.gain": np.ones(3)}, r"float32\[4\]"),
    ]:
        with pytest.raises(kiln.Error, match=words):
            graph.for_inference(weights)


def test_settings_that_would_do_nothing_are_refused():
    trainer = make_trainer()
    with pytest.raises(kiln.Error, match="no setting 'learning_rate'"):
        trainer.learning_rate = 0.1
    with pytest.raises(kiln.Error, match="progress must be a function"):
        trainer.fit([batch_of(0)], progress=True)
    assert trainer.steps == 0


def test_a_recurrent_weight_is_read_by_every_iteration_before_it_changes():
    def recurrent(xs, w):
        return ops.scan(lambda h, x: (ops.tanh(h @ w + x), None), xs[0], xs)[0]

    xs, w = normal(6, 4), normal(4, 4)
    graph = kiln.trace(recurrent, Spec(("t", 4), "float64"), w)
    trainer = kiln.Trainer(graph, total, kiln.optim.SGD(0.5))
    trainer.step({"xs": xs})
    np.testing.assert_allclose(trainer.weights["w"], w - 0.5 * kiln.compile(kiln.grad(graph, "output", "w"))(xs)[1])


def test_progress_goes_to_a_function_or_to_a_terminal(monkeypatch):
    seen, trainer, terminal = [], make_trainer(), io.StringIO()
    monkeypatch.setattr(sys, "stderr", terminal)
    losses = trainer.fit([batch_of(0), batch_of(1)], lambda *report: seen.append(report))
    trainer.fit([batch_of(0)])
    assert (seen, terminal.getvalue()) == ([(1, losses[0]), (2, losses[1])], "")
    terminal.isatty = lambda: True
    trainer.fit([batch_of(0), batch_of(1)])
    assert "step 1 of 2, loss " in terminal.getvalue()


def without(key):
    return {name: x for name, x in batch_of(1).items() if name != key}


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (without("x"), "lacks the input 'x'"),
        (without("label"), "needs 'label', which is not among the keys of the batch: 'x', 'ids'"),
        (batch_of(1) | {"x": np.zeros((16, 1, 6, 5), np.float32)}, r"'x' has the shape \[16, 1, 6, 5\]"),
        (batch_of(1) | {"ids": np.zeros((15, 2), np.int64)}, "where n is 16"),
        (batch_of(1) | {"x": np.zeros((16, 1, 6, 6))}, "float64"),
        (batch_of(1) | {"label": np.zeros(15, np.int64)}, r"\[16, 3\] and the labels \[15\]"),
        (batch_of(1) | {"label": np.zeros((16, 1), np.int64)}, r"should have \[16\]"),
        (batch_of(1) | {"label": np.zeros(1, np.int64)}, r"should have \[16\]"),
        (batch_of(1) | {"label": np.full(16, 3)}, "each label must be from 0 to 2"),
        (batch_of(1) | {"label": np.full(16, -1)}, "each label must be from 0 to 2"),
        (batch_of(1) | {"ids": np.full((16, 2), 20)}, "index 20 is out of range"),
        (batch_of(1) | {"x": np.full((16, 1, 6, 6), np.nan, np.float32)}, "not finite"),
        (batch_of(1) | {"w.head": np.zeros(1)}, "name of a weight"),
        (list(batch_of(1).values()), "a batch is a dict"),
    ],
)
def test_a_bad_batch_changes_nothing(batch, words, tmp_path):
    trainer = make_trainer()
    trainer.step(batch_of(0))
    before = checkpoint_of(trainer, tmp_path)
    with pytest.raises(kiln.Error, match=words):
        trainer.step(batch)
    assert checkpoint_of(trainer, tmp_path) == before
    assert np.isfinite(trainer.step(batch_of(1)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"graph": "model.onnx"}, "kiln.read or kiln.trace"),
        ({"graph": kiln.trace(lambda x: x + 1, Spec((1,)))}, "no weight to train"),
        ({"loss": "cross_entropy"}, "loss must be a function"),
        ({"loss": lambda outputs, _: outputs["logits"]}, "must be one float"),
        ({"loss": lambda outputs, _: outputs["y"].sum()}, "not among the model's outputs: 'logits'"),
        ({"loss": lambda _, batch: batch["x"].sum()}, "depends on none of the weights"),
        ({"optimizer": kiln.optim.Adam}, "one of kiln.optim"),
        ({"train": ["w.tail"]}, "no weight matches 'w.tail'"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_refused(change, words):
    arguments = {"graph": classifier(), "loss": cross_entropy, "optimizer": kiln.optim.Adam()}
    with pytest.raises(kiln.Error, match=words):
        kiln.Trainer(**arguments | change).step(batch_of(0))


def test_the_runtime_alone_runs_a_saved_step(tmp_path):
    trainer = make_trainer()
    trainer.save_step(tmp_path / "step.kiln", batch_of(0))
    trainer.save(tmp_path / "start.safetensors")
    np.savez(tmp_path / "batch.npz", **batch_of(0))
    program = """if True:
        import sys, numpy, safetensors.numpy, kiln
        step = kiln.load("step.kiln")
        tensors = safetensors.numpy.load_file("start.safetensors") | dict(numpy.load("batch.npz"))
        print(*[float(step.run({port.name: tensors[port.name] for port in step.inputs})["loss"]) for _ in range(3)])
        assert "kiln._compiler" not in sys.modules and tensors["optimizer.steps"] == 3
    """
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout
    assert list(map(float, printed.split())) == trainer.fit([batch_of(0)] * 3)
