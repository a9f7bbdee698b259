"""An entry point with a thousand launches is compiled in another way than a short one."""

import numpy as np

import kiln
from bench.accuracy import error
from bench.oracle import load_oracle
from bench.scaling import WIDTH, repeated, residual


def test_a_long_model_is_right(tmp_path):
    path, inputs = repeated(residual, 2400, tmp_path), {"x": np.random.default_rng(0).random((16, WIDTH), np.float32)}
    assert error(kiln.compile(path, disable_passes=["fusion"]).run(inputs), load_oracle(path)(inputs)) <= 1
