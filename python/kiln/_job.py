"""The processes that mpirun has started. src/runtime/ranks.h describes the rounds in which they act."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kiln import _runtime


def rank() -> int:
    """This process's number in its job, from 0. A process that mpirun did not start is a job of one rank."""
    return _runtime.rank()


def rank_count() -> int:
    """How many processes this job has."""
    return _runtime.rank_count()


@dataclass(frozen=True)
class Job:
    """By default this process alone, whatever started it. A `purpose` is what all are doing, as in "saving a model"."""

    rank: int = 0
    count: int = 1

    def all_to_all(self, purpose: str, messages: list[bytes]) -> list[bytes]:
        return _runtime.all_to_all(purpose, messages) if self.count > 1 else messages

    def all_gather(self, purpose: str, value: object) -> list[Any]:
        """Each rank's value, by way of JSON."""
        return [json.loads(text) for text in self.all_to_all(purpose, [json.dumps(value).encode()] * self.count)]

    @contextlib.contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """For a block that ends in a round. If it fails before that, the other ranks get its error there."""
        before = _runtime.failed_rounds() if self.count > 1 else None
        try:
            yield
        except Exception as error:
            if before is not None and _runtime.failed_rounds() == before:
                _runtime.report_failure(str(error).encode(errors="replace").decode())
            raise

    @contextlib.contextmanager
    def agreeing(self, purpose: str) -> Iterator[None]:
        """The block succeeds on all ranks, or on none."""
        with self.reporting_failure():
            yield
            self.all_gather(purpose, None)


def world() -> Job:
    return Job(rank(), rank_count())
