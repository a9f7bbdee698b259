"""One engine in a process of its own."""

import importlib
import multiprocessing
import os
import re
import signal
import sys
import sysconfig
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

from bench.accuracy import Tensors
from bench.engines import Engine, Shapes
from bench.suite import CACHE, Model

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class Session:
    """The state inside a worker's process."""

    def __init__(self, engine: Engine) -> None:
        if engine.environment:
            sys.path.insert(0, sysconfig.get_path("purelib", vars={"base": CACHE / engine.environment}))
        importlib.import_module(engine.package)  # Not part of the time to compile or load a model.
        self._engine = engine

    def compile(self, model: Model, inputs: Tensors, file: Path) -> float:
        """Returns the seconds that it took."""
        assert self._engine.compile
        start = time.perf_counter()
        self._engine.compile(model, inputs, file)
        return time.perf_counter() - start

    def load(self, file: Path, threads: int, shapes: Shapes) -> float:
        """Returns the seconds that it took."""
        start = time.perf_counter()
        self._run = self._engine.load(file, threads, shapes)
        return time.perf_counter() - start

    def run(self, inputs: Tensors) -> Tensors:
        return self._run(inputs)

    def time_round(self, inputs: Tensors, seconds: float) -> list[float]:
        """The latency of each call in about `seconds`."""
        self._run(inputs)  # Wakes the threads, and takes the caches back from the previous engine.
        latencies: list[float] = []
        deadline = time.perf_counter() + seconds
        while not latencies or time.perf_counter() < deadline:
            start = time.perf_counter()
            self._run(inputs)
            latencies.append(time.perf_counter() - start)
        return latencies

    def peak_bytes(self) -> int:
        # Not getrusage, whose peak starts at that of the parent process.
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
        return int(kibibytes) * 1024


def serve(connection: Connection, engine: Engine) -> None:
    session = Session(engine)
    while True:
        method, arguments, keywords = connection.recv()
        try:
            connection.send(method(session, *arguments, **keywords))
        except Exception as failure:  # As text: an engine's own error type may not survive pickling.
            connection.send(RuntimeError(f"{engine.name}: {failure}"))


class Worker:
    """Runs a Session's methods in another process.

    Between requests the process is stopped: an engine's idle threads spin, and would take the cores from the engine
    whose turn it is.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        context = multiprocessing.get_context("spawn")  # A fork would inherit this process's memory.
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=serve, args=(other_end, engine))
        self._process.start()
        other_end.close()
        self._pid = cast(int, self._process.pid)

    def ask(
        self,
        method: Callable[Concatenate[Session, Arguments], Answer],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Answer:
        os.kill(self._pid, signal.SIGCONT)
        try:
            self._connection.send((method, arguments, keywords))
            answer: Answer | RuntimeError = self._connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise RuntimeError(f"{self._engine.name}'s process ended with status {self._process.exitcode}") from None
        os.kill(self._pid, signal.SIGSTOP)
        if isinstance(answer, RuntimeError):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
