"""Each engine's run is one step of training, and gives the loss."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.accuracy import Tensors
from bench.engines import Engine, Run, Shapes
from bench.formats.suite import PYTORCH
from bench.training.suite import RATE


def cross_entropy(outputs: dict[str, Any], batch: dict[str, Any]) -> Any:
    import kiln

    (logits,) = outputs.values()
    return kiln.ops.softmax_cross_entropy(logits, batch["label"])


def load_kiln(program: Path, threads: int, _shapes: Shapes) -> Run:
    import kiln

    trainer = kiln.Trainer(kiln.read(program), cross_entropy, kiln.optim.AdamW(RATE), threads=threads)
    return lambda batch: {"loss": np.array(trainer.step(batch))}


def load_pytorch(program: Path, threads: int, _shapes: Shapes, compiled: bool) -> Run:
    """The module that `program` was exported from, with channels last and the fused optimizer."""
    import torch

    from bench.training.networks import classifier

    torch.set_num_threads(threads)
    module = classifier(program.stem).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(module.parameters(), RATE, fused=True)

    def loss_of(label: Any, **inputs: Any) -> Any:
        return torch.nn.functional.cross_entropy(module(**inputs), label)

    forward = torch.compile(loss_of) if compiled else loss_of

    def run(batch: Tensors) -> Tensors:
        optimizer.zero_grad()
        loss = forward(**{name: torch.from_numpy(x) for name, x in batch.items()})
        loss.backward()
        optimizer.step()
        return {"loss": loss.detach().numpy()}

    return run


KILN = Engine("kiln", "kiln", load_kiln)
EAGER = Engine("eager", "torch", partial(load_pytorch, compiled=False), environment=PYTORCH.environment)
INDUCTOR = Engine("torch.compile", "torch", partial(load_pytorch, compiled=True), environment=PYTORCH.environment)
