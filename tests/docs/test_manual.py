"""The manual's examples run, and its links lead somewhere."""

import os
import re
import sys
from itertools import zip_longest
from pathlib import Path

import pytest

from tests.docs.settings import COMMON, SETTINGS
from tests.embedding.programs import run
from tests.support.models import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *ROOT.glob("docs/*.md")]
# Their examples need a framework, a GPU, or the commands that build and measure Kiln itself.
NOT_RUN = {"examples/README.md", "docs/building.md", "docs/formats.md", "docs/gpu.md", "docs/performance.md"}
SKIPPED_COMMAND = re.compile(r"^(make|sudo|cmake --preset|.*--target cuda).*$", re.M)
MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1"}


def blocks(page, *languages):
    return [
        text
        for language, text in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)
        if language in languages
    ]


def test_each_page_with_examples_is_accounted_for():
    assert {str(page.relative_to(ROOT)) for page in PAGES if blocks(page, "python", "sh")} == NOT_RUN | set(SETTINGS)


@pytest.mark.parametrize("name", SETTINGS)
def test_the_examples_run(name, tmp_path):
    """A source file has its name in its first line. The shell's examples run as one script, and then Python's."""
    for folder in ("backends", "build", "examples", "include"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    page, before = ROOT / name, SETTINGS[name](tmp_path)
    for source in blocks(page, "c", "cpp"):
        (tmp_path / source.split()[1]).write_text(source)
    pairs = zip_longest(before, blocks(page, "python"), fillvalue="")
    (tmp_path / "script.py").write_text(COMMON + "".join(first + example for first, example in pairs))
    environment = os.environ | MPI | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    shell = SKIPPED_COMMAND.sub("", "".join(blocks(page, "sh")))
    run("bash", "-ec", shell, cwd=tmp_path, env=environment)
    if "script.py" not in shell:
        run(sys.executable, "script.py", cwd=tmp_path)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
