import numpy as np

from kiln import ops
from tests.trace.case import Case, bools, given, integers, normal, uniform
from tests.trace.like_numpy import SPECIAL, in_both, like_numpy

X = [uniform(-4, 4, "n=3", 7)]
PAIR = [uniform(-4, 4, "n=3", 1, 5), uniform(-4, 4, "m=2", 5)]
WHOLE = [integers(-50, 50, "n=4", 6, dtype="int32"), given([-7, -1, 0, 1, 3, 11], "int32")]
ODD_VALUES = [np.nan, -np.inf, -2.5, -0.0, 0.0, 0.5, 1.5, np.inf]
ODD = [given(ODD_VALUES, "float32")]
ODD_PAIR = [given(ODD_VALUES, "float32", 8, 1), *ODD]
TRUTHS = [bools("n=5", 1), bools(6)]

OF_TWO = [
    "add",
    "subtract",
    "multiply",
    "floor_divide",
    "remainder",
    "mod",
    "fmod",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
]
OF_ONE = ["negative", "positive", "abs", "absolute", "sign", "square", "floor", "ceil", "trunc", "round"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
DOMAINS = {
    (-4, 4): "exp exp2 expm1 sin cos arctan sinh cosh tanh arcsinh rint",
    (0.1, 9): "sqrt log log2 log10 log1p reciprocal",
    (-0.95, 0.95): "tan arcsin arccos arctanh",
    (1.1, 9): "arccosh",
}

CASES = [
    Case("stop_gradient", ops.stop_gradient, [normal("n=4", 3)], numpy=lambda x: x),
    *(like_numpy(name, inputs) for name in OF_TWO for inputs in (PAIR, WHOLE)),
    *(like_numpy(name, ODD_PAIR) for name in ("maximum", "minimum", "fmax", "fmin", "divide", "logaddexp")),
    *(like_numpy(name, TRUTHS) for name in ("add", "multiply", "maximum", "minimum")),
    *(like_numpy(name, PAIR) for name in ("divide", "copysign", "logaddexp", "hypot", "arctan2")),
    *(like_numpy(name, inputs) for name in OF_ONE for inputs in (ODD, WHOLE[:1])),
    like_numpy("floor_divide", [given([1, -1, 6, 0], "float32"), given([0.1, 0.1, 0, 0], "float32")]),
    like_numpy("hypot", [given([3e30, 3e-30, np.inf], "float32"), given([4e30, 4e-30, np.nan], "float32")]),
    like_numpy("power", [uniform(0.1, 3, "n=3", 5), normal(5)]),
    like_numpy("power", X, 3),
    like_numpy("power", [integers(-4, 5, 9), integers(0, 5, 9)]),
    like_numpy("round", X, 1),
    like_numpy("round", WHOLE[:1], -1),
    like_numpy("clip", X, -1, 2.5),
    like_numpy("clip", [*ODD], None, 1),
    like_numpy("clip", [*X, normal(7)], None),
    like_numpy("nan_to_num", ODD),
    like_numpy("nan_to_num", ODD, nan=-1, posinf=9, neginf=-9),
    *(like_numpy(name, [uniform(*ends, "n=3", 7)]) for ends, names in DOMAINS.items() for name in names.split()),
    like_numpy("exp", [normal(9, dtype="float16")]),
    like_numpy("sin", [normal(9, dtype="float64")]),
    Case("rsqrt", ops.rsqrt, [uniform(0.1, 9, 7)], numpy=lambda x: 1 / np.sqrt(x)),
    *(like_numpy(name, X, module=SPECIAL) for name in ("erf", "erfc", "gammaln")),
    like_numpy("erfinv", [uniform(-0.99, 0.99, 20)], module=SPECIAL),
    like_numpy("digamma", [uniform(0.2, 9, 20)], module=SPECIAL),
    *(like_numpy(name, inputs) for name in COMPARISONS for inputs in (ODD_PAIR, TRUTHS)),
    like_numpy("less", [given([0, 200], "uint8"), given([-1, 100], "int8")]),
    like_numpy("isclose", ODD_PAIR),
    like_numpy("isclose", ODD_PAIR, 0.5, 0.6, True),
    *(like_numpy(name, ODD) for name in ("isnan", "isinf", "isfinite", "signbit", "logical_not")),
    like_numpy("where", [bools(5), *PAIR]),
    in_both("where", lambda xp, x: xp.where(x, 1, x), WHOLE[1:]),
    *(like_numpy(f"logical_{name}", ODD_PAIR) for name in ("and", "or", "xor")),
    *(like_numpy(f"bitwise_{name}", inputs) for name in ("and", "or", "xor") for inputs in (WHOLE, TRUTHS)),
    *(like_numpy("invert", inputs[:1]) for inputs in (WHOLE, TRUTHS)),
    *(like_numpy(name, [WHOLE[0], given([0, 1, 5, 31, 32, 40], "int32")]) for name in ("left_shift", "right_shift")),
]
