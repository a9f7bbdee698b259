"""The ways to run a model, in a process that may crash."""

import multiprocessing
import signal
import warnings

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

import kiln

# Only a hang takes this long.
SECONDS_ALLOWED = 300


def run_kiln(model, feeds, **options):
    compiled = kiln.compile(model, **options)
    return [list(compiled.run(feed).values()) for feed in feeds]


def guarded(model, feeds):
    return run_kiln(model, feeds, guard_pages=True, threads=1)


def unguarded(model, feeds):
    """Guard pages keep buffers out of the arena, so this is the check of the memory plan, and of narrower vectors."""
    return run_kiln(model, feeds, target="x86-64-v3", threads=2)


def interpreter(model, feeds):
    return run_kiln(model, feeds, target="reference")


def onnx_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    return [session.run(None, feed) for feed in feeds]


def onnx_reference(model, feeds):
    evaluator = ReferenceEvaluator(onnx.load_from_string(model))
    with warnings.catch_warnings(action="ignore"):
        return [[np.asarray(output) for output in evaluator.run(None, feed)] for feed in feeds]


class EngineError(Exception):
    """An engine refused a model, or crashed on it."""

    def __init__(self, engine, message, crashed=False):
        super().__init__(message)
        self.kind = f"{engine.__name__} {'crashes' if crashed else 'fails'}"


def serve(connection):
    while True:
        try:
            engine, model, feeds = connection.recv()
        except EOFError:
            return
        signal.alarm(SECONDS_ALLOWED)
        try:
            connection.send(engine(model, feeds))
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
        signal.alarm(0)


class Worker:
    """A process that runs engines, and is replaced when one kills it."""

    def __init__(self):
        self._process = self._connection = None

    def run(self, engine, model, feeds):
        """The outputs of each call."""
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=serve, args=[theirs], daemon=True)
            self._process.start()
            theirs.close()
        self._connection.send((engine, model, feeds))
        try:
            answer = self._connection.recv()
        except (EOFError, ConnectionResetError):
            code = self.close()
            raise EngineError(engine, signal.Signals(-code).name if code < 0 else f"exit code {code}", True) from None
        if isinstance(answer, str):
            raise EngineError(engine, answer)
        return answer

    def close(self):
        """Gives the exit code."""
        process, self._process = self._process, None
        if not process:
            return None
        self._connection.close()
        process.join()
        return process.exitcode
