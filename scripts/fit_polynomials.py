"""Prints the coefficients of src/loop/polynomials.cpp, lowest degree first, and the error of each fit."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SAMPLES = 4000
ROUNDS = 400


def samples(low: float, high: float) -> Floats:
    """Points that crowd towards the ends, where the error of a polynomial swings fastest."""
    fractions: Floats = (1 - np.cos(np.pi * (np.arange(SAMPLES) + 0.5) / SAMPLES)) / 2
    return low + (high - low) * fractions


def fit(name: str, x: Floats, y: Floats, weight: Floats, degrees: tuple[int, int]) -> None:
    """Finds the P and Q, with Q(0) = 1, that make the largest of |weight * (P(x) / Q(x) - y)| least.

    Each round is a least-squares fit that leans further on the points where the last one was worst (Lawson's method).
    """
    terms = np.hstack([polyvander(x, degrees[0]), -y[:, None] * polyvander(x, degrees[1])[:, 1:]])
    emphasis, below = np.ones_like(x), np.ones_like(x)
    for _ in range(ROUNDS):
        rows = np.sqrt(emphasis) * weight / below
        scaled = terms * rows[:, None]
        norms = np.linalg.norm(scaled, axis=0)
        solution = np.linalg.lstsq(scaled / norms, y * rows, rcond=None)[0] / norms
        p, q = solution[: degrees[0] + 1], np.append(1.0, solution[degrees[0] + 1 :])
        below = polyval(x, q)
        error = np.abs(weight * (polyval(x, p) / below - y))
        emphasis = emphasis * error / np.mean(emphasis * error)
    print(f"{name}: relative error {error.max():.1e}")
    for coefficients in (p, q) if degrees[1] else (p,):
        print("  {" + ", ".join(f"{np.float32(c)!s}" for c in coefficients) + "}")


def fit_odd(name: str, function: Callable[[float], float], limit: float, degrees: tuple[int, int]) -> None:
    """function(x) = x * P(x * x) / Q(x * x)"""
    x = samples(0, limit)
    y = np.array([function(point) for point in x]) / x
    fit(name, x * x, y, 1 / y, degrees)


def main() -> None:
    r = samples(-math.log(2) / 2, math.log(2) / 2)
    fit("exp(r) = 1 + r * P(r)", r, np.expm1(r) / r, np.abs(r) / np.exp(r), (4, 0))
    f = samples(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    fit("log(1 + f) = f + f * f * P(f)", f, (np.log1p(f) - f) / f**2, np.abs(f**2 / np.log1p(f)), (7, 0))
    fit_odd("erf", math.erf, 3.875, (5, 5))
    fit_odd("tanh", math.tanh, 9, (4, 4))


if __name__ == "__main__":
    main()
