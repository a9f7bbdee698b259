"""Calls a function on each rank of a new job. As a program, it is one of those ranks."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
# Only a hang takes this long.
SECONDS_ALLOWED = 600
TCP_ALONE = ("--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo")


def mpirun(ranks: int, *words: object, options: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
    """On this machine. Other jobs may be running, so no rank is bound to a core."""
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", SECONDS_ALLOWED]
    command += [*options, "-n", ranks, *words]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=ROOT, stdin=subprocess.DEVNULL)


class JobError(Exception):
    """A job that ended with a status other than 0. The text is what it printed."""


def on_ranks(ranks: int, function: Callable[..., Any], *arguments: object, options: Sequence[str] = ()) -> list[Any]:
    """What `function`, which is at the top of a module, returns on each."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "call").write_bytes(pickle.dumps(sys.path) + pickle.dumps((function, arguments)))
        job = mpirun(ranks, sys.executable, "-m", __name__, folder, options=options)
        if job.returncode != 0:
            raise JobError(job.stdout + job.stderr)
        return [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(ranks)]


def main(folder: Path) -> None:
    with (folder / "call").open("rb") as call:
        sys.path[:] = pickle.load(call)
        function, arguments = pickle.load(call)
    (folder / os.environ["OMPI_COMM_WORLD_RANK"]).write_bytes(pickle.dumps(function(*arguments)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
