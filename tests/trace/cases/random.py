"""The numbers of a key, from a Threefry in NumPy. tests/trace/test_random.py has the known answers and the laws."""

import numpy as np

from kiln import ops
from tests.trace.case import Case, given, integers, normal
from tests.trace.threefry import of_positions, threefry

KEY = integers(0, 2**32, 2, dtype="uint32")
ROWS = normal("n=3", 5)


def generated(key, shape):
    return of_positions(key, np.arange(np.prod(shape)).reshape(shape)).view(np.uint64)[..., 0]


def words_at(key, shape):
    words = of_positions(key, np.arange(np.prod(shape)).reshape(shape))
    return words[..., 0], words[..., 1]


def fraction(word):
    return (word >> 8).astype(np.float32) / 2**24


def box_muller(key, x):
    first, second = map(fraction, words_at(key, x.shape))
    return x + 2 * np.sqrt(-2 * np.log(1 - first)) * np.cos(2 * np.pi * second)


def drawn_columns(key, x):
    totals = np.cumsum(x * x, 1)
    shares = fraction(words_at(key, (len(x), 4))[0]) * totals[:, -1:]
    return np.array([np.searchsorted(*row) for row in zip(totals, shares, strict=True)])


def dropped(x):
    y = ops.dropout(x, 0.25, ops.threefry_key(7))
    return (
        ops.all(ops.isclose(y * 0.75, x) | (y == 0)),
        abs((y == 0).mean() - 0.25) < 0.1,
        ops.where(y == 0, x, y * 0.75),
    )


CASES = [
    Case("dropout", dropped, [normal("n=4", 50)], numpy=lambda x: (np.True_, np.True_, x)),
    Case("threefry_key", ops.threefry_key, [given(2**32 * 5 + 7, "int64")], numpy=lambda _: np.uint32([7, 5])),
    Case("threefry", ops.threefry, [KEY, integers(0, 2**32, "n=3", 7, 2, dtype="uint32")], numpy=threefry),
    Case(
        "threefry_split",
        lambda key: ops.threefry_split(key, 3),
        [KEY],
        numpy=lambda key: of_positions(key, np.array([-1, -2, -3])),
    ),
    Case(
        "threefry_generate",
        lambda key, x: ops.threefry_generate(key, x.shape),
        [KEY, ROWS],
        numpy=lambda key, x: generated(key, x.shape),
    ),
    Case(
        "uniform",
        lambda key, x: ops.uniform(key, x.shape, -1, 3),
        [KEY, ROWS],
        numpy=lambda key, x: fraction(words_at(key, x.shape)[0]) * 4 - 1,
    ),
    Case(
        "randint",
        lambda key, x: ops.randint(key, x.shape, -2, 5),
        [KEY, ROWS],
        numpy=lambda key, x: np.int64(generated(key, x.shape) % 7) - 2,
    ),
    Case("normal", lambda key, x: ops.normal(key, x.shape, x, 2), [KEY, ROWS], numpy=box_muller),
    Case("multinomial", lambda key, x: ops.multinomial(key, x * x, 4), [KEY, ROWS], numpy=drawn_columns),
]
