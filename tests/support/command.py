"""Running the kiln command."""

import subprocess

from tests.support import models

KILN = models.ROOT / "build/dev/kiln"
RESULTS_DIFFER, BAD_INPUT, UNSUPPORTED = 1, 2, 3


def succeed(*words):
    result = subprocess.run([KILN, *words], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def refusal(*words, code=BAD_INPUT):
    result = subprocess.run([KILN, *words], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (code, ""), result.stderr
    assert "error: " in result.stderr
    return result.stderr
