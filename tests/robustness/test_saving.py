"""A save that fails or is killed leaves the old file whole.

A limit on the size of files stops a write midway: with an error, as a full disk does, or by killing the process.
"""

import resource
import signal
import subprocess
import sys

import pytest

from tests.support import models
from tests.support.command import KILN

# An artifact is first made in memory, where the limit holds too. So Python sets it only when it is about to save.
PYTHON = f"""import kiln, resource, signal, sys
graph = kiln.read({str(models.EXAMPLE)!r})
loss = lambda outputs, _: outputs["probabilities"].sum()
saved = kiln.compile(graph) if sys.argv[1] == "model" else kiln.Trainer(graph, loss, kiln.optim.Adam())
signal.signal(signal.SIGXFSZ, signal.Handlers(int(sys.argv[2])))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
saved.save("old")
"""
COMMANDS = {
    "old": ["compile", models.EXAMPLE, "-o"],
    "old.npz": ["run", "artifact", "-o"],
    "old.html": ["inspect", "artifact", "--html"],
    "libold.a": ["compile", "artifact", "--emit", "c-lib", "-o"],
}
FATES = pytest.mark.parametrize("fate", [signal.SIG_IGN, signal.SIG_DFL], ids=["full", "killed"])


def expect_old_file(command, path, fate, **options):
    path.write_text("old")
    before = set(path.parent.iterdir())
    result = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, **options)
    assert path.read_text() == "old"
    if fate == signal.SIG_DFL:
        assert result.returncode == -signal.SIGXFSZ, result.stderr
    else:
        assert "File too large" in result.stderr
        assert set(path.parent.iterdir()) == before


@FATES
@pytest.mark.parametrize("name", COMMANDS)
def test_the_command(name, fate, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, fate)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    subprocess.run([KILN, "compile", models.scale(tmp_path), "-o", tmp_path / "artifact"], check=True)
    expect_old_file([KILN, *COMMANDS[name], name], tmp_path / name, fate, preexec_fn=limit, restore_signals=False)


@FATES
@pytest.mark.parametrize("kind", ["model", "trainer"])
def test_python(kind, fate, tmp_path):
    expect_old_file([sys.executable, "-B", "-c", PYTHON, kind, str(fate.value)], tmp_path / "old", fate)
