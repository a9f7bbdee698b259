"""Checks random ONNX graphs: `python -m tests.random_onnx 0-20000`."""

import argparse
import sys
from pathlib import Path

from tests.random_onnx.campaign import run_seeds


def seed_range(text):
    first, _, end = text.partition("-")
    return range(int(first), int(end or int(first) + 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.random_onnx", description="Checks random ONNX graphs.")
    parser.add_argument("seeds", type=seed_range, help="one seed, or FIRST-END, which stops before END")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="gets each failure, shrunk, as an ONNX test folder")
    arguments = parser.parse_args()
    sys.exit(any(not verdict.passed for verdict in run_seeds(arguments.seeds, arguments.keep)))
