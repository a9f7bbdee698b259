"""Plans, which need no cluster."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kiln._compiling import native_graph
from kiln._graph import Graph, Shapes
from kiln._job import Job, world
from kiln._model import Path, thread_count
from kiln._sharding import Link, Shard, Sharding, Size, checked_sharding
from kiln._torch import ExportedProgram

if TYPE_CHECKING:
    from kiln import _compiler


def plan(
    source: Path | bytes | Graph | ExportedProgram,
    devices: int | None = None,
    target: str = "host",
    shapes: Shapes | None = None,
    threads: int | None = None,
    *,
    state: Mapping[str, str] | None = None,
    shard: Shard = "auto",
    memory: Size | None = None,
    link: Link | None = None,
    parts: str | Sequence[str] = (),
    expect: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """What `kiln plan --json` prints: how `compile` would spread a model over `devices`, or over this job's ranks.

    Each of `devices` has one thread, unless `threads` says otherwise. The other arguments are as for `compile`.
    """
    with planning_job(devices).agreeing("planning"):
        sharding = checked_sharding(shard, memory, link, parts, expect)
        count = thread_count(1 if threads is None and devices is not None else threads)
        return described_plan(native_graph(source, shapes, state=state), sharding, devices, target, count)


def planning_job(devices: int | None) -> Job:
    """A plan for other devices involves no other process."""
    return world() if devices is None else Job()


def described_plan(
    graph: "_compiler.Graph", sharding: Sharding, devices: int | None, target: str, threads: int
) -> dict[str, Any]:
    from kiln import _compiler

    native = sharding.native(planning_job(devices), target, threads, devices)
    report: dict[str, Any] = json.loads(_compiler.describe_plan(graph, native, target, threads))
    return report
