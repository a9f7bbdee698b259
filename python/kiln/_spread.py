"""Arrays of which each rank of a job holds a box. The boxes of two ranks are the same, or do not meet."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from kiln._arrays import Array
from kiln._job import Job

# A start and an end for each axis. None is no part at all.
Box: TypeAlias = tuple[tuple[int, int], ...]
Boxes: TypeAlias = Sequence[Box | None]

CACHE_LINE = 64
BLOCK_BYTES = 1 << 22


def _aligned(box: Box, dtype: np.dtype[Any]) -> Array:
    """NumPy's own memory would make every vector straddle two lines of the cache."""
    shape = [end - start for start, end in box]
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _whole(shape: Sequence[int]) -> Box:
    return tuple((0, extent) for extent in shape)


def _view(array: Array, held: Box, box: Box) -> Array:
    """The part `box` of a tensor, of which `array` is the part `held`."""
    ranges = [slice(start - first, end - first) for (first, _), (start, end) in zip(held, box, strict=True)]
    index: Any = (*ranges, ...)  # so that even a scalar gives a view
    return np.asarray(array[index])


def _parcel(held: Boxes, wanted: Boxes, sender: int, receiver: int) -> Box | None:
    """Of the ranks that have copies of a box, the receiver itself sends it, or else the first."""
    own, theirs = held[sender], wanted[receiver]
    if own is None or theirs is None or sender != (receiver if held[receiver] == own else held.index(own)):
        return None
    both = tuple((max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(own, theirs, strict=True))
    return both if all(start < end for start, end in both) else None


class Spread:
    """All ranks call each method together, but for `add`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.own: dict[str, Array] = {}
        self._boxes: dict[str, list[Box]] = {}

    def add(self, name: str, dtype: np.dtype[Any], content: Array) -> None:
        """Until it is arranged, each rank keeps its share of the rows."""
        whole, count = _whole(content.shape), self.job.count
        rows = [
            tuple((extent * rank // count, extent * (rank + 1) // count) for extent in content.shape[:1])
            for rank in range(count)
        ]
        self.shapes[name], self._boxes[name] = content.shape, [first + whole[1:] for first in rows]
        box = self._boxes[name][self.job.rank]
        self.own[name] = _aligned(box, dtype)
        self.own[name][...] = _view(content, whole, box)

    def arrange(self, parts: Mapping[str, Sequence[slice]]) -> None:
        """Gives this rank those parts."""
        ranges = {name: [(axis.start, axis.stop) for axis in part] for name, part in parts.items()}
        everyones = self.job.all_gather("arranging weights", ranges)
        for name in sorted(parts):
            boxes: list[Box] = [tuple(map(tuple, theirs[name])) for theirs in everyones]
            if boxes != self._boxes[name]:
                self.own[name], self._boxes[name] = self._fetched(name, boxes), boxes

    def whole(self, name: str) -> Array:
        """A copy on every rank."""
        return self._fetched(name, [_whole(self.shapes[name])] * self.job.count)

    def blocks(self) -> Iterator[tuple[str, Box]]:
        """Rows that one rank has room for, in the order of names."""
        for name, shape in sorted(self.shapes.items()):
            step = max(BLOCK_BYTES // max(math.prod(shape[1:]) * self.own[name].itemsize, 1), 1)
            if not shape or shape[0] <= step:
                yield name, _whole(shape)
            else:
                for start in range(0, shape[0], step):
                    yield name, ((start, min(start + step, shape[0])), *_whole(shape[1:]))

    def collect(self, name: str, block: Box) -> Array:
        """Only the first rank gets it."""
        return self._fetched(name, self._on_first(block))

    def distribute(self, name: str, block: Box, content: Array) -> None:
        """Only the first rank has `content`."""
        self._move(content, self._on_first(block), self.own[name], self._boxes[name])

    def _on_first(self, box: Box) -> Boxes:
        return [box, *[None] * (self.job.count - 1)]

    def _fetched(self, name: str, wanted: Boxes) -> Array:
        result = _aligned(wanted[self.job.rank] or (), self.own[name].dtype)
        self._move(self.own[name], self._boxes[name], result, wanted)
        return result

    def _move(self, source: Array, held: Boxes, target: Array, wanted: Boxes) -> None:
        rank, ranks = self.job.rank, range(self.job.count)
        own, goal = held[rank] or (), wanted[rank] or ()
        outgoing = [None if peer == rank else _parcel(held, wanted, rank, peer) for peer in ranks]
        sent = [b"" if box is None else _view(source, own, box).tobytes() for box in outgoing]
        for peer, content in enumerate(self.job.all_to_all("moving weights", sent)):
            if (box := _parcel(held, wanted, peer, rank)) is not None:
                place = _view(target, goal, box)
                place[...] = (
                    _view(source, own, box)
                    if peer == rank
                    else np.frombuffer(content, place.dtype).reshape(place.shape)
                )
