"""What a rank holds, and how long a large plan takes."""

import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import kiln
from bench import suite
from bench.inputs import sample_inputs
from bench.sharding import transformer
from bench.sharding.launch import on_ranks

MIB = 1 << 20
# GPT-3's sizes.
LARGE = {"layers": 96, "width": 12288, "heads": 96, "batch": 64, "length": 2048}
DEVICES = 1024
CAP = "16GiB"


def share_bytes() -> int:
    """The size of this rank's artifact, which is all that it keeps of the model."""
    source = suite.find("gpt2_step")
    shapes = {name: tensor.shape for name, tensor in sample_inputs(source).items()}
    artifact = kiln.compile(source.path, shapes=shapes, threads=1, shard="auto")._artifact
    assert artifact is not None
    return artifact.size


def weights_held() -> list[dict[str, str]]:
    """The source's file has the table of embeddings once. A compiled model has it again, packed for the head."""
    whole, rows = suite.find("gpt2_step").path.stat().st_size, []
    for ranks in (1, 4):
        most = max(on_ranks(ranks, share_bytes))
        rows.append(
            {"ranks": str(ranks), "largest share, MiB": str(most // MIB), "of the source": f"{most / whole:.1%}"}
        )
    return rows


def plan_large(path: Path, memory: str | None) -> dict[str, str]:
    start = time.perf_counter()
    plan: dict[str, Any] = kiln.plan(path, DEVICES, memory=memory)
    return {
        "cap": memory or "none",
        "seconds": f"{time.perf_counter() - start:.1f}",
        "planner's MiB": str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10),
        "mesh": "x".join(map(str, plan["mesh"])),
        "GiB on a device": f"{plan['memory_bytes'] / 2**30:.1f}",
    }


def large_plans() -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = transformer.write(Path(folder), **LARGE)
        return [on_ranks(1, plan_large, path, memory)[0] for memory in (None, CAP)]
