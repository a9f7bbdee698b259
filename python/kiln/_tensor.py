"""The tensors of a traced function, with NumPy's operators and methods."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kiln import ops
from kiln._arrays import numpy_type
from kiln._error import Error
from kiln._numpy import call_as_numpy
from kiln._tracing import Traced, apply, current_scope, lift, users_line
from kiln._trees import sparse_parts

_Binary: TypeAlias = Callable[["Tensor", "TensorLike"], "Tensor"]


def _both_ways(function: Callable[[Any, Any], "Tensor"]) -> tuple[_Binary, _Binary]:
    return (lambda self, other: function(self, other)), (lambda self, other: function(other, self))


def _one_or_many(arguments: tuple[Any, ...]) -> Any:
    """NumPy's methods take `(2, 3)` as well as `2, 3`."""
    return arguments[0] if len(arguments) == 1 else arguments


class Tensor(Traced):
    """Stands for an array while a function is traced. It has a shape and a type, but no values yet."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[Any, ...]:
        """A fixed size is an int. Any other is a scalar tensor, which can be computed with and used as a size."""
        shape: tuple[Any, ...] = lift(current_scope("a tensor").shape(self._handle))
        return shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_type(self._handle.dtype)

    @property
    def ndim(self) -> int:
        return self._handle.rank

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def T(self) -> "Tensor":  # noqa: N802
        return ops.transpose(self)

    @property
    def mT(self) -> "Tensor":  # noqa: N802
        return ops.swapaxes(self, -1, -2)

    @property
    def at(self) -> "_Place":
        """`x.at[index].set(values)` is `x` as `x[index] = values` would leave it."""
        return _Place(self)

    def reshape(self, *shape: "Sizes") -> "Tensor":
        return ops.reshape(self, _one_or_many(shape))

    def transpose(self, *axes: "Ints") -> "Tensor":
        return ops.transpose(self, _one_or_many(axes) if axes else None)

    def copy(self) -> "Tensor":
        return self

    def __round__(self, digits: int = 0) -> "Tensor":
        return ops.round(self, digits)

    def __divmod__(self, other: "TensorLike") -> tuple["Tensor", "Tensor"]:
        return self // other, self % other

    all, any, argmax, argmin, argsort = ops.all, ops.any, ops.argmax, ops.argmin, ops.argsort
    astype, clip, cumprod, cumsum, diagonal = ops.astype, ops.clip, ops.cumprod, ops.cumsum, ops.diagonal
    dot, flatten, max, mean, min, nonzero = ops.dot, ops.ravel, ops.max, ops.mean, ops.min, ops.nonzero
    prod, ravel, repeat, round, squeeze, std = ops.prod, ops.ravel, ops.repeat, ops.round, ops.squeeze, ops.std
    sum, swapaxes, take, trace, var = ops.sum, ops.swapaxes, ops.take, ops.trace, ops.var

    __neg__, __pos__, __abs__, __invert__ = ops.negative, ops.positive, ops.abs, ops.invert
    __lt__, __le__, __gt__, __ge__ = ops.less, ops.less_equal, ops.greater, ops.greater_equal
    __add__, __radd__ = _both_ways(ops.add)
    __sub__, __rsub__ = _both_ways(ops.subtract)
    __mul__, __rmul__ = _both_ways(ops.multiply)
    __truediv__, __rtruediv__ = _both_ways(ops.divide)
    __floordiv__, __rfloordiv__ = _both_ways(ops.floor_divide)
    __mod__, __rmod__ = _both_ways(ops.remainder)
    __pow__, __rpow__ = _both_ways(ops.power)
    __and__, __rand__ = _both_ways(ops.bitwise_and)
    __or__, __ror__ = _both_ways(ops.bitwise_or)
    __xor__, __rxor__ = _both_ways(ops.bitwise_xor)
    __lshift__, __rlshift__ = _both_ways(ops.left_shift)
    __rshift__, __rrshift__ = _both_ways(ops.right_shift)

    def __matmul__(self, other: Any) -> "Tensor":
        return ops.sparse_dense(self, other.T) if sparse_parts(other) else ops.matmul(self, other)

    def __rmatmul__(self, other: "TensorLike") -> "Tensor":
        return ops.matmul(other, self)

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None else ops.equal(self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None else ops.not_equal(self, other)

    def __getitem__(self, index: Any) -> "Tensor":
        result: Tensor = apply("_index", x=self, index=index)
        return result

    def __setitem__(self, index: Any, values: Any) -> NoReturn:
        raise Error(f"{users_line()}: a traced tensor cannot be changed; write x = x.at[index].set(values)")

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a scalar has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator["Tensor"]:
        return iter([self[position] for position in range(len(self))])

    def __bool__(self) -> bool:
        return bool(self._known("Python cannot branch on", "use kiln.ops.where, minimum, cond or while_loop"))

    def __int__(self) -> int:
        return int(self._known("Python needs an int for", "use kiln.ops, such as arange or scan, or fix the size"))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"a tensor of {self.dtype} is not an integer")
        return int(self)

    def __float__(self) -> float:
        return float(self._known("Python needs a float for", "use the functions of kiln.ops"))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NoReturn:
        raise Error(
            f"{users_line()}: NumPy needs the values of {self._handle}, which is traced\n"
            "  use kiln.ops: ops.asarray(table)[i] for table[i], ops.stack for np.array, ops.arange for np.arange\n"
            "  to use a model here, call the Graph that kiln.read gives"
        )

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: Any, **options: Any) -> Any:
        if "out" in options:
            raise Error(f"{users_line()}: NumPy cannot write a traced tensor into an array; write a = a + b")
        return call_as_numpy(function.__name__ + f".{method}".removesuffix(".__call__"), arguments, options)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        return call_as_numpy(f"{function.__module__}.{function.__name__}".removeprefix("numpy."), arguments, options)

    def __repr__(self) -> str:
        return f"kiln.Tensor({self._handle})"

    def _known(self, need: str, advice: str) -> int | float:
        element = current_scope("a tensor").known_element(self._handle)
        if element is None:
            raise Error(f"{users_line()}: {need} {self._handle}, which is not one known number while tracing; {advice}")
        return element


_WHOLE = (...,)


class _Place:
    """Where an index is repeated, `set` keeps the last value and the others use every one."""

    def __init__(self, tensor: Tensor, index: Any = _WHOLE) -> None:
        self._tensor, self._index = tensor, index

    def __getitem__(self, index: Any) -> "_Place":
        if self._index is not _WHOLE:
            raise Error(f"{users_line()}: x.at takes one index; write x.at[i, j] for x.at[i][j]")
        return _Place(self._tensor, index)

    def set(self, values: "TensorLike") -> Tensor:
        return self._update(values, None)

    def add(self, values: "TensorLike") -> Tensor:
        return self._update(values, "add")

    def multiply(self, values: "TensorLike") -> Tensor:
        return self._update(values, "multiply")

    def min(self, values: "TensorLike") -> Tensor:
        return self._update(values, "min")

    def max(self, values: "TensorLike") -> Tensor:
        return self._update(values, "max")

    def _update(self, values: "TensorLike", combine: str | None) -> Tensor:
        result: Tensor = apply("_update", x=self._tensor, index=self._index, values=values, combine=combine)
        return result


TensorLike: TypeAlias = Tensor | ArrayLike | Sequence["TensorLike"]
Size: TypeAlias = int | Tensor
Sizes: TypeAlias = Size | Sequence[Size]
Ints: TypeAlias = int | Sequence[int]
Floats: TypeAlias = float | Sequence[float]
