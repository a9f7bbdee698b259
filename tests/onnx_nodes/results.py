"""Runs cases on every core, each at most once, and holds their outcomes against the list of expected failures."""

import os
import queue
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.onnx_nodes import cases
from tests.onnx_nodes.judge import Outcome, native_code
from tests.support.worker import EngineError, Worker

LIST = Path(__file__).with_name("expected_failures.toml")
# The reason for each, by form and then by name.
EXPECTED_FAILURES = tomllib.loads(LIST.read_text())


class Results:
    def __init__(self):
        cases.names()  # so that the workers find them cached
        count = len(os.sched_getaffinity(0))
        self._threads = ThreadPoolExecutor(count)
        self._idle = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(Worker())
        self._started = {}

    def start(self, name, form):
        if (name, form) not in self._started:
            self._started[name, form] = self._threads.submit(self._run, name, form)
        return self._started[name, form]

    def outcome(self, name, form):
        return self.start(name, form).result()

    def passing(self, names):
        """Those that pass in the plain form."""
        started = {name: self.start(name, "plain") for name in names}
        return {name for name, future in started.items() if not future.result().failure}

    def close(self):
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()

    def _run(self, name, form):
        worker = self._idle.get()
        try:
            outcome = worker.run(native_code, name, form)
            # One entry in the list serves for a case that fails in any form.
            if form != "plain" and outcome.failure and worker.run(native_code, name, "plain").failure:
                return Outcome(is_skipped=True)
            return outcome
        except EngineError as error:
            return Outcome(f"{error.kind}: {error}", is_fault=True)
        finally:
            self._idle.put(worker)


def surprise(outcome, is_listed):
    """How an outcome departs from the list, if it does."""
    if outcome.is_fault or (outcome.failure and not is_listed):
        return outcome.failure
    return f"it no longer fails: take it out of {LIST.name}" if is_listed and not outcome.failure else None
