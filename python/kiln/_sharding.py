"""The arguments that say how a graph is to be spread over ranks."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from kiln import _runtime
from kiln._error import Error
from kiln._job import Job

if TYPE_CHECKING:
    from kiln import _compiler

Shard: TypeAlias = Literal["auto"] | Mapping[str, Sequence[int]]
Size: TypeAlias = float | str
Link: TypeAlias = tuple[Size, float]


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63


def _positive(subject: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 < float(value) < math.inf:
        raise Error(f"{subject} must be a number above zero, not {value!r}")
    return float(value)


def _bytes_in(subject: str, size: object) -> float:
    from kiln import _compiler

    try:
        return _compiler.parse_size(size) if isinstance(size, str) else _positive("a number of bytes", size)
    except Error as error:
        raise Error(f"{subject}: {error}") from None


def _annotations(shard: object) -> dict[str, list[int]]:
    if isinstance(shard, str) and shard == "auto":
        return {}
    if not isinstance(shard, Mapping) or not all(isinstance(name, str) for name in shard):
        raise Error(f"shard must be 'auto', or a dict of slices by name such as {{'x': (2, 1)}}, not {shard!r:.80}")
    for name, slices in shard.items():
        if isinstance(slices, str) or not isinstance(slices, Sequence) or not all(map(_is_integer, slices)):
            raise Error(f"the slices of {name!r} must be an integer for each axis, such as (2, 1), not {slices!r:.80}")
    return {name: [int(count) for count in slices] for name, slices in shard.items()}


def _link(link: object) -> tuple[float, float]:
    if not isinstance(link, tuple | list) or len(link) != 2:
        raise Error(f"link must be bytes a second and seconds of latency, such as ('1GB', 50e-6), not {link!r:.80}")
    return _bytes_in("the link's speed", link[0]), _positive("the link's latency", link[1])


def _sizes(expect: object) -> dict[str, int]:
    if not isinstance(expect, Mapping) or not all(
        isinstance(name, str) and _is_integer(expect[name]) for name in expect
    ):
        raise Error(f"expect must be a dict of sizes by symbol, such as {{'batch': 64}}, not {expect!r:.80}")
    return {name: int(size) for name, size in expect.items()}


@dataclass(frozen=True)
class Sharding:
    annotations: dict[str, list[int]]
    memory: float | None
    link: tuple[float, float] | None
    parts: frozenset[str]
    sizes: dict[str, int]

    def native(self, job: Job, target: str, threads: int, devices: int | None = None) -> "_compiler.Sharding":
        """Every rank of `job` gets the same speeds, and so finds the same plan."""
        from kiln import _compiler

        if devices is not None and not _is_integer(devices):
            raise Error(f"the number of devices must be an integer, not {devices!r}")
        speeds = _compiler.nominal_speeds(target, threads)
        if self.link is not None or job.count > 1:
            speeds[2:] = self.link or _runtime.measure_link()
        agreed = job.all_gather("planning", speeds)[0]
        count = job.count if devices is None else int(devices)
        return _compiler.Sharding(count, job.rank, self.annotations, set(self.parts), self.memory, self.sizes, agreed)


def checked_sharding(
    shard: Shard,
    memory: Size | None = None,
    link: Link | None = None,
    parts: str | Sequence[str] = (),
    expect: Mapping[str, int] | None = None,
) -> Sharding:
    names = [parts] if isinstance(parts, str) else parts
    if not isinstance(names, Sequence | set) or not all(isinstance(name, str) for name in names):
        raise Error(f"parts must be the names of inputs and outputs, not {parts!r:.80}")
    return Sharding(
        _annotations(shard),
        None if memory is None else _bytes_in("memory", memory),
        None if link is None else _link(link),
        frozenset(names),
        _sizes({} if expect is None else expect),
    )


def refuse_without_shard(**options: object) -> None:
    for name, value in options.items():
        if value is not None and value != ():
            raise Error(f"{name} is for a model that is spread over ranks: add shard='auto'")
