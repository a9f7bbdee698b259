"""Training. The weights and the optimizer's tensors are arrays here, which a compiled step overwrites."""

import dataclasses
import math
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from kiln import _checkpoint, optim
from kiln._arrays import Array, numpy_type
from kiln._batches import History, Named, arrays_of, specs_of, symbol_sizes
from kiln._compiling import compile_native
from kiln._error import Error
from kiln._grad import checked_names, expect_graph
from kiln._graph import Graph, graph_of
from kiln._job import Job, world
from kiln._model import Model, Path, thread_count
from kiln._plan import described_plan, planning_job
from kiln._ports import Port
from kiln._sharding import Link, Shard, Sharding, Size, checked_sharding, refuse_without_shard
from kiln._spread import Spread
from kiln._tensor import Tensor
from kiln._trace import Spec, trace_call

Batch: TypeAlias = Mapping[str, object]
Loss: TypeAlias = Callable[[dict[str, Tensor], dict[str, Tensor]], Tensor]

# As in src/train/step.h.
RATE, STEPS, SEED = "optimizer.lr", "optimizer.steps", "optimizer.seed"
LOSS = "loss"
STEPS_KEPT = 8  # compiled ones, for labels of different shapes
REDRAW_SECONDS = 0.2


def _chosen(weights: Mapping[str, bool], patterns: Sequence[str] | None) -> list[str]:
    """`weights` says of each whether it is a parameter. Any other is trained only if it is named in full."""
    parameters = [name for name, is_parameter in weights.items() if is_parameter]
    chosen = set(parameters if patterns is None else ())
    for pattern in patterns or ():
        matches = [pattern] if pattern in weights else [name for name in parameters if fnmatchcase(name, pattern)]
        if not matches:
            raise Error(f"no weight matches {pattern!r}; graph.weights lists them, and starts with {parameters[:4]}")
        chosen.update(matches)
    if not chosen:
        raise Error("there is no weight to train; in a traced function, weights are the arrays among its arguments")
    return [name for name in weights if name in chosen]


def _check_arguments(graph: object, loss: object, optimizer: object, seed: int) -> None:
    expect_graph("a Trainer", graph)
    if not callable(loss):
        raise Error(f"loss must be a function of the outputs and the batch, not {loss!r:.80}")
    if type(optimizer) not in [getattr(optim, name) for name in optim.__all__]:
        raise Error(f"optimizer must be one of kiln.optim, such as kiln.optim.Adam(), not {optimizer!r:.80}")
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
        raise Error(f"seed must be an integer from 0 to 2**64 - 1, not {seed!r}")


class Trainer:
    """Trains the weights of `graph` that match the globs `train`, or all its parameters.

    `loss(outputs, batch)` is traced, with dicts of tensors by name, and returns a scalar. `seed` decides what dropouts
    draw. `recompute` is as for `grad`, and `target`, `threads`, `shard`, `memory` and `link` are as for `compile`.
    With `shard`, all ranks make each call, with the same batch.
    """

    def __init__(
        self,
        graph: Graph,
        loss: Loss,
        optimizer: optim._Optimizer,
        train: str | Sequence[str | Port] | None = None,
        *,
        seed: int = 0,
        recompute: bool = False,
        target: str = "host",
        threads: int | None = None,
        shard: Shard | None = None,
        memory: Size | None = None,
        link: Link | None = None,
    ) -> None:
        self._job = Job() if shard is None else world()
        with self._job.agreeing("making a Trainer"):
            _check_arguments(graph, loss, optimizer, seed)
            if shard is None:
                refuse_without_shard(memory=memory, link=link)
            self._sharding = None if shard is None else checked_sharding(shard, memory, link)
            self._source, self._loss, self._recompute, self._target = graph, loss, bool(recompute), target
            self._threads = thread_count(threads)
            self._method, self._settings = type(optimizer).__name__, optimizer._settings()
            self._choose_weights(train)
            self._tensors = Spread(self._job)
            for name, scalar in {RATE: np.float64(optimizer.lr), STEPS: np.int64(0), SEED: np.uint64(seed)}.items():
                self._tensors.add(name, scalar.dtype, np.array(scalar))
            self._read_weights()
        self._steps: dict[tuple[tuple[str, Spec], ...], Model] = {}  # the oldest comes first
        self._arranged_for: Model | None = None
        self._history = History()

    def __setattr__(self, name: str, value: object) -> None:
        """A misspelt rate would otherwise be ignored."""
        if name != "lr" and not name.startswith("_"):
            raise Error(f"a Trainer has no setting {name!r}; the one that can be changed is lr")
        super().__setattr__(name, value)

    @property
    def lr(self) -> float:
        """The learning rate. It can be set between steps, and nothing is compiled again."""
        return float(self._tensors.own[RATE])

    @lr.setter
    def lr(self, value: float) -> None:
        self._tensors.own[RATE][...] = optim._checked("lr", value)

    @property
    def steps(self) -> int:
        """How many there have been, those before a checkpoint included."""
        return int(self._tensors.own[STEPS])

    @property
    def weights(self) -> dict[str, Array]:
        """Copies of the weights that steps change."""
        return {name: self._tensors.whole(name).astype(spec.dtype, copy=False) for name, spec in self._weights.items()}

    @property
    def graph(self) -> Graph:
        """The model as trained so far, for inference: with no dropout, and with its batch norms' running statistics."""
        return self._source.for_inference(self.weights)

    def step(self, batch: Batch) -> float:
        """Trains on a dict of the model's inputs and of labels, and returns the loss before the update.

        The first step compiles. A step that fails changes nothing.
        """
        with self._job.reporting_failure():
            arrays = arrays_of(batch)
            specs = specs_of(self._source.inputs, arrays)
            self._history.check(self._source.inputs, arrays)
            model = self._step_for(specs, arrays)
            if self._job.count > 1 and model is not self._arranged_for:
                self._tensors.arrange(model.parts)
                self._arranged_for = model
            given = self._tensors.own | arrays
            loss = model.run({port.name: given[port.name] for port in model.inputs})[LOSS]
        self._history.note(specs, arrays)
        return float(loss)

    def fit(self, batches: Iterable[Batch], progress: Callable[[int, float], object] | None = None) -> list[float]:
        """Takes a step on each batch, and returns the losses.

        `progress(steps, loss)` is called after each. Without it a line shows them, if standard error is a terminal.
        """
        if progress is not None and not callable(progress):
            raise Error(f"progress must be a function of the count of steps and the loss, not {progress!r}")
        losses: list[float] = []
        total = f" of {len(batches)}" if isinstance(batches, Sized) else ""
        draws, start, drawn = (
            progress is None and self._job.rank == 0 and sys.stderr.isatty(),
            time.monotonic(),
            -math.inf,
        )
        try:
            for batch in batches:
                losses.append(self.step(batch))
                if progress is not None:
                    progress(self.steps, losses[-1])
                elif draws and (now := time.monotonic()) - drawn > REDRAW_SECONDS:
                    drawn = now
                    sys.stderr.write(f"\rstep {len(losses)}{total}, loss {losses[-1]:.4g}, {now - start:.0f} s\x1b[K")
        finally:
            if draws:
                sys.stderr.write("\r\x1b[K")
        return losses

    def save(self, path: Path) -> None:
        """Writes a checkpoint, atomically: all that steps change, the learning rate and the seed."""
        with self._job.agreeing("saving a checkpoint"):
            for name in self._weights:
                if np.isnan(self._tensors.own[name].max(initial=0)):
                    raise Error(f"no checkpoint is written, since a gradient has made NaN of the weight {name!r}")
            _checkpoint.write(path, self._tensors, self._owner)

    def load(self, path: Path) -> None:
        """Goes on from a checkpoint, of any number of ranks. If that is damaged or another model's, nothing changes."""
        with self._job.agreeing("loading a checkpoint"):
            _checkpoint.read(path, self._tensors, self._owner)

    def save_step(self, path: Path, batch: Batch) -> None:
        """Writes the step for batches like this one as an artifact. Its other inputs are a checkpoint's tensors."""
        with self._job.reporting_failure():
            _checkpoint.check_path(path)
            arrays = arrays_of(batch)
            self._step_for(specs_of(self._source.inputs, arrays), arrays).save(path)

    def plan(self, batch: Batch, devices: int | None = None) -> dict[str, Any]:
        """What `kiln.plan` gives, for the step on batches like this one."""
        with planning_job(devices).agreeing("planning"):
            arrays = arrays_of(batch)
            step = self._step_graph(specs_of(self._source.inputs, arrays))
            sharding = self._sharding_for(step, arrays)
            return described_plan(step._native, sharding, devices, self._target, self._threads)

    def _choose_weights(self, train: str | Sequence[str | Port] | None) -> None:
        from kiln import _compiler

        if state := _compiler.lasting_state(self._source._native):
            raise Error(f"a model can be trained only if its state is that of batch norms, but it has {sorted(state)}")
        rows = _compiler.list_weights(self._source._pure)
        moving = _compiler.moving_weights(self._source._pure)
        self._trained = _chosen(
            {name: is_parameter for name, _, _, is_parameter in rows if name not in moving},
            None if train is None else checked_names("train", train),
        )
        changing = moving | set(self._trained)
        self._weights = {name: Spec(shape, numpy_type(dtype)) for name, shape, dtype, _ in rows if name in changing}
        self._model = graph_of(_compiler.with_weights_as_inputs(self._source._pure, changing))

    def _read_weights(self) -> None:
        """A weight of a narrow type is kept as float32, in which small steps are not rounded away."""
        from kiln import _compiler

        checksums: dict[str, int] = {}

        def receive(name: str, content: memoryview) -> None:
            checksums[name] = zlib.crc32(content)
            if spec := self._weights.get(name):
                values = np.frombuffer(content, spec.dtype).reshape([int(size) for size in spec.shape])
                self._tensors.add(name, np.dtype("float64" if values.itemsize == 8 else "float32"), values)

        _compiler.read_weights(self._source._pure, receive)
        for rank, theirs in enumerate(everyones := self._job.all_gather("making a Trainer", checksums)):
            if others := theirs.items() ^ everyones[0].items():
                raise Error(
                    f"ranks 0 and {rank} start with different weights, such as {min(others)[0]!r}; seed them alike"
                )
        frozen = {name: checksum for name, checksum in checksums.items() if name not in self._weights}
        self._owner = _checkpoint.Owner(self._method, frozen)
        for name in self._trained:
            for slot, initial in _compiler.list_slots(self._method, self._settings, name).items():
                self._tensors.add(
                    slot, self._tensors.own[name].dtype, np.broadcast_to(initial, self._tensors.shapes[name])
                )

    def _sharding_for(self, step: Graph, arrays: Mapping[str, Array]) -> Sharding:
        parts = frozenset(port.name for port in step.inputs if self._tensors.shapes.get(port.name))
        sizes = symbol_sizes(self._source.inputs, arrays)
        return dataclasses.replace(self._sharding or checked_sharding("auto"), parts=parts, sizes=sizes)

    def _step_for(self, specs: dict[str, Spec], arrays: Mapping[str, Array]) -> Model:
        key = tuple(specs.items())
        if key not in self._steps:
            with self._job.agreeing("compiling a step"):
                step = self._step_graph(specs)
                sharding = self._sharding and self._sharding_for(step, arrays)
                model = compile_native(step._native, self._target, self._threads, sharding)
            self._steps[key] = model
            for old in list(self._steps)[:-STEPS_KEPT]:
                del self._steps[old]
        return self._steps[key]

    def _step_graph(self, batch: dict[str, Spec]) -> Graph:
        from kiln import _compiler

        if taken := batch.keys() & self._tensors.shapes.keys():
            raise Error(f"the batch has the key {min(taken)!r}, which is the name of a weight")

        def loss_of(**tensors: Tensor) -> dict[str, Tensor]:
            weights = {name: tensors[name].astype(spec.dtype) for name, spec in self._weights.items()}
            outputs = Named("the model's outputs", self._model._call(tensors | weights))
            loss = self._loss(outputs, Named("the keys of the batch", {name: tensors[name] for name in batch}))
            if not isinstance(loss, Tensor) or loss.ndim != 0 or "float" not in loss.dtype.name:
                raise Error(f"the loss must be one float, such as a mean gives, not {loss!r:.80}")
            return {LOSS: loss}

        weights = {name: Spec(self._tensors.shapes[name], self._tensors.own[name].dtype) for name in self._weights}
        traced, _ = trace_call(loss_of, (), batch | weights)
        step = _compiler.training_step(
            traced, self._source._pure, self._trained, self._method, self._settings, self._recompute
        )
        return graph_of(step)
