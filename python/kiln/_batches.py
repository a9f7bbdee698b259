"""Batches of training data, and the types that a step is compiled for."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from kiln._arrays import Array, as_array
from kiln._error import Error
from kiln._ports import Port
from kiln._trace import Spec


class Named(dict[str, Any]):
    """What a loss is given. A key that it lacks is the user's mistake, and is reported as one."""

    def __init__(self, subject: str, items: Mapping[str, Any]) -> None:
        super().__init__(items)
        self._subject = subject

    def __missing__(self, key: object) -> NoReturn:
        raise Error(f"the loss needs {key!r}, which is not among {self._subject}: {', '.join(map(repr, self))}")


def arrays_of(batch: object) -> dict[str, Array]:
    if not isinstance(batch, Mapping) or not all(isinstance(key, str) for key in batch):
        raise Error(f"a batch is a dict of the model's inputs and the labels by name, not {batch!r:.80}")
    arrays = {name: as_array(name, value) for name, value in batch.items()}
    return {name: array for name, array in arrays.items() if array.dtype.kind not in "USO"}  # such as file names


def symbol_sizes(ports: Sequence[Port], arrays: Mapping[str, Array]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for port in ports:
        if port.name not in arrays:
            raise Error(f"the batch lacks the input {port.name!r}; it has {', '.join(map(repr, arrays)) or 'nothing'}")
        shape = arrays[port.name].shape
        expected = [
            sizes.setdefault(extent, size) if isinstance(extent, str) else extent
            for extent, size in zip(port.shape, shape, strict=False)
        ]
        if len(shape) != len(port.shape) or list(shape) != expected:
            known = "".join(f", where {name} is {size}" for name, size in sizes.items() if name in port.shape)
            raise Error(
                f"input {port.name!r} has the shape {list(shape)}, but the model expects "
                f"[{', '.join(map(str, port.shape))}]{known}"
            )
    return sizes


def specs_of(ports: Sequence[Port], arrays: Mapping[str, Array]) -> dict[str, Spec]:
    """Inputs are as the model declares them. An axis of a label has the symbol that is of its size in this batch.

    So the code that a batch runs depends on that batch alone, and a resumed run repeats an unbroken one.
    """
    sizes = symbol_sizes(ports, arrays)
    specs = {port.name: Spec(port.shape, port.dtype) for port in ports}
    for name in sorted(arrays.keys() - specs.keys()):
        shape: list[int | str] = []
        for size in arrays[name].shape:
            shape.append(next((symbol for symbol in sizes if sizes[symbol] == size and symbol not in shape), size))
        specs[name] = Spec(shape, arrays[name].dtype.newbyteorder("="))
    return specs


class History:
    """What labels have looked like. One of another form would broadcast against the outputs, and train on nonsense."""

    def __init__(self) -> None:
        self._shapes: dict[str, tuple[int | str, ...]] = {}

    def note(self, specs: Mapping[str, Spec], arrays: Mapping[str, Array]) -> None:
        for name, spec in specs.items():
            # An axis of one may have followed a symbol by chance.
            shape = tuple(
                extent if size > 1 else size for extent, size in zip(spec.shape, arrays[name].shape, strict=True)
            )
            self._shapes[name] = shape

    def check(self, ports: Sequence[Port], arrays: Mapping[str, Array]) -> None:
        sizes = symbol_sizes(ports, arrays)
        for name, array in arrays.items():
            before = self._shapes.get(name, array.shape)
            expected = [sizes[extent] if isinstance(extent, str) else extent for extent in before]
            # The length of a label that follows no input, such as a transcript's, may well be one.
            followed = [axis for axis, extent in enumerate(before) if isinstance(extent, str) or not (axis or sizes)]
            if array.ndim != len(before) or any(array.shape[axis] == 1 != expected[axis] for axis in followed):
                raise Error(f"{name!r} has the shape {list(array.shape)}, but by the last batch should have {expected}")
