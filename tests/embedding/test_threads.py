"""Many threads on one model."""

from pathlib import Path

import kiln
from tests.embedding.programs import run
from tests.support import models
from tests.support.command import KILN


def share_a_model(build, folder, *flags):
    """Gives the resident KiB over time."""
    kiln.compile(kiln.trace(lambda x: kiln.ops.softmax(x * x) + x, kiln.Spec(("rows", "columns")))).save(
        folder / "m.kiln"
    )
    source, linking = (
        Path(__file__).with_name("share_a_model.cc"),
        [f"-L{build}", f"-Wl,-rpath,{build}", "-lkiln_runtime"],
    )
    run("clang++-19", "-std=c++20", "-O2", *flags, f"-I{models.ROOT}/include", source, *linking, "-o", folder / "share")
    return [int(line) for line in run(folder / "share", folder / "m.kiln").split()]


def test_eight_threads_get_right_answers_and_leak_nothing(tmp_path):
    """A leak of one output in each call would be 150 MiB in each fifth."""
    memory = share_a_model(KILN.parent, tmp_path)
    assert len(memory) == 5
    assert memory[-1] < memory[0] + 4096
