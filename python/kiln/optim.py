"""Optimizers for `kiln.Trainer`. Those that PyTorch has too compute what its do."""

import dataclasses as _dataclasses
import math as _math
import numbers as _numbers
from collections.abc import Callable as _Callable

from kiln._error import Error as _Error

__all__ = ["FTRL", "SGD", "Adam", "AdamW", "LazyAdam"]

_RANGES: dict[str, tuple[str, _Callable[[float], bool]]] = {
    "beta1": ("from 0 up to but not including 1", lambda value: 0 <= value < 1),
    "beta2": ("from 0 up to but not including 1", lambda value: 0 <= value < 1),
    "lr_power": ("at most 0", lambda value: value <= 0),
}


def _checked(name: str, value: object) -> float:
    words, holds = _RANGES.get(name, ("at least 0", lambda value: value >= 0))
    if not isinstance(value, _numbers.Real) or not _math.isfinite(value) or not holds(float(value)):
        raise _Error(f"{name} must be a finite number, {words}, not {value!r}")
    return float(value)


@_dataclasses.dataclass(frozen=True)
class _Optimizer:
    lr: float

    def __post_init__(self) -> None:
        self._settings()

    def _settings(self) -> dict[str, float]:
        """As src/train/optimizers.cpp takes them."""
        settings = _dataclasses.asdict(self)
        if "betas" in settings:
            betas = settings.pop("betas")
            if not isinstance(betas, tuple | list) or len(betas) != 2:
                raise _Error(f"betas must be two numbers, not {betas!r}")
            settings["beta1"], settings["beta2"] = betas
        return {name: _checked(name, value) for name, value in settings.items()}


@_dataclasses.dataclass(frozen=True)
class SGD(_Optimizer):
    """Gradient descent, with momentum if that is given."""

    lr: float = 1e-3
    momentum: float = 0.0
    _: _dataclasses.KW_ONLY
    weight_decay: float = 0.0
    nesterov: bool = False


@_dataclasses.dataclass(frozen=True)
class Adam(_Optimizer):
    """`weight_decay` times a weight is added to its gradient."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0


@_dataclasses.dataclass(frozen=True)
class AdamW(_Optimizer):
    """Adam, where each step also shrinks a weight by `lr * weight_decay` of itself."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 1e-2


@_dataclasses.dataclass(frozen=True)
class LazyAdam(_Optimizer):
    """Adam, which of an embedding changes only the rows that a batch has looked up."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8


@_dataclasses.dataclass(frozen=True)
class FTRL(_Optimizer):
    """FTRL-Proximal, which is lazy too. `l1` makes weights exactly zero."""

    lr: float = 1e-3
    _: _dataclasses.KW_ONLY
    l1: float = 0.0
    l2: float = 0.0
    lr_power: float = -0.5
    initial_accumulator: float = 0.1
