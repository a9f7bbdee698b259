"""Building and running programs that embed Kiln."""

import subprocess

import numpy as np

from bench.accuracy import error
from bench.oracle import load_oracle
from tests.support import models
from tests.support.command import KILN

CLASSIFY = models.ROOT / "examples/classify.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
IN_THE_BUILD = [f"-I{models.ROOT}/include", f"-L{KILN.parent}", f"-Wl,-rpath,{KILN.parent}", "-lkiln_runtime"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def for_library(prefix):
    """The text of classify.c, for a C library with that prefix."""
    text = CLASSIFY.read_text().replace('kiln_model_load(count > 1 ? words[1] : "model.kiln", ', "kiln_model_open(")
    text = text.replace("int count, char** words", "void").replace("<kiln.h>", f'"{prefix}.h"')
    return text.replace("kiln_", f"{prefix}_").replace("KILN_", f"{prefix.upper()}_")


def expect_trousers(printed):
    image = np.zeros((1, 1, 28, 28), np.float32)
    image[..., 9:19] = 0.8
    image[..., 8:, 13:15] = 0
    found = {"probabilities": np.float32([printed.split()])}
    assert error(found, load_oracle(models.EXAMPLE)({"images": image})) <= 1
