"""From a model, in any form, to one that runs."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kiln._error import Error
from kiln._graph import Graph, Shapes, check_source, checked_shapes, listed_names, read_unchecked
from kiln._job import Job, world
from kiln._model import Model, Path, model_of, thread_count
from kiln._sharding import Link, Shard, Sharding, Size, checked_sharding, refuse_without_shard
from kiln._torch import ExportedProgram, archive_of

if TYPE_CHECKING:
    from kiln import _compiler


def _checked_state(state: Mapping[str, str] | None) -> list[tuple[str, str]]:
    if state is None:
        return []
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for pair in state.items() for name in pair):
        raise Error(f"state must be a dict from the name of an output to the name of an input, not {state!r}")
    return list(state.items())


def _check_written_by(command: str, parameter: str, path: object) -> None:
    if not isinstance(path, str | os.PathLike | None):
        raise Error(f"{parameter} is the path of a file that `kiln {command}` wrote, not {type(path).__name__}")


def native_graph(
    source: Path | bytes | Graph | ExportedProgram,
    shapes: Shapes | None,
    weights: Path | None = None,
    signature: str | None = None,
    state: Mapping[str, str] | None = None,
    quantization: Path | None = None,
) -> "_compiler.Graph":
    _check_written_by("quantize", "quantization", quantization)
    shapes, pairs = checked_shapes(shapes), _checked_state(state)
    kept = [name for _, name in pairs]
    if isinstance(source, Graph):
        if weights is not None or signature is not None:
            raise Error("a Graph is already read: give weights and signature to kiln.read")
        graph = (source._read_again(shapes, kept) if shapes or kept else source)._native
    else:
        check_source(content := archive_of(source))
        graph = read_unchecked(content, shapes, weights=weights, signature=signature, state=kept)._native
    if quantization is not None:
        graph = graph.with_recipe(quantization)
    return graph.with_state(pairs) if pairs else graph


def compile(
    source: Path | bytes | Graph | ExportedProgram,
    target: str = "host",
    shapes: Shapes | None = None,
    threads: int | None = None,
    *,
    weights: Path | None = None,
    signature: str | None = None,
    state: Mapping[str, str] | None = None,
    quantization: Path | None = None,
    tuning: Path | None = None,
    shard: Shard | None = None,
    memory: Size | None = None,
    link: Link | None = None,
    parts: str | Sequence[str] = (),
    expect: Mapping[str, int] | None = None,
    backends: Sequence[str] = (),
    guard_pages: bool = False,
    dump: Path | None = None,
    disable_passes: Sequence[str] = (),
) -> Model:
    """Compiles a model: a file, its bytes, or what `read`, `trace` or `torch.export.export` gave.

    `target` is "host", a CPU such as "x86-64-v3" or several with commas between them, "cuda", "opencl", or
    "reference" for the interpreter. `shapes`, `weights` and `signature` are as for `read`, and `threads` as for `load`.
    `backends` names the libraries, such as "cublaslt", that may take parts of the graph.
    `state` maps outputs to inputs: the model keeps each, and feeds it to its next run.
    `quantization` is a recipe from `kiln quantize`.
    `tuning` is a file of records from `kiln tune`. `guard_pages` makes slow code that faults if it passes the end of a
    buffer. `dump` is a folder that gets the IR after each stage. `disable_passes` names optimisations to leave out,
    such as "fusion".

    `shard` spreads the model over the ranks of this job, all of which make this call. It is "auto", or gives some
    tensors their slices along each axis. `memory` is the most for each rank, such as "4GB". `link` is the bytes a
    second and the latency between ranks, which are otherwise measured. `parts` names the inputs and outputs of which
    each rank has only its part. `expect` gives the sizes to plan for, of symbols that stay open.
    """
    with (Job() if shard is None else world()).agreeing("compiling"):
        _check_written_by("tune", "tuning", tuning)
        count = thread_count(threads)
        if shard is None:
            refuse_without_shard(memory=memory, link=link, parts=parts, expect=expect)
        sharding = None if shard is None else checked_sharding(shard, memory, link, parts, expect)
        graph = native_graph(source, shapes, weights, signature, state, quantization)
        return compile_native(
            graph,
            target,
            count,
            sharding,
            guard_pages,
            dump,
            listed_names(disable_passes),
            tuning,
            listed_names(backends),
        )


def compile_native(
    graph: "_compiler.Graph",
    target: str,
    threads: int,
    sharding: Sharding | None,
    guard_pages: bool = False,
    dump: Path | None = None,
    disable_passes: list[str] | None = None,
    tuning: Path | None = None,
    backends: list[str] | None = None,
) -> Model:
    from kiln import _compiler

    if target != "reference":
        native = None if sharding is None else sharding.native(world(), target, threads)
        return model_of(
            graph.compile(target, guard_pages, dump, disable_passes or [], tuning, native, backends or []), threads
        )
    if guard_pages or dump is not None:
        raise Error("guard_pages and dump need a target that is compiled")
    for name, value in {
        "disable_passes": disable_passes,
        "tuning": tuning,
        "shard": sharding,
        "backends": backends,
    }.items():
        if value:
            raise Error(f"{name} needs a target that is compiled")
    return Model(graph.signature, lambda: _compiler.Interpreter(graph))
