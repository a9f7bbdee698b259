"""Cases that the real frameworks save: `python -m tests.formats STEPS SUITE [GLOB...]`.

STEPS is one or more of these, joined by commas. The cases lie in build/cases/SUITE.

  make   saves the cases anew, with the framework
  check  runs them in Kiln, and lists those that fail
  pack   writes the suite's archive, which is committed and which `make test` replays
"""

import argparse
import fnmatch
import os
import subprocess
import sys

import pytest

from tests.formats.replay import replay
from tests.formats.suites import FOLDER, SUITES, pack

ROOT = FOLDER.parent.parent


def make(suite, folder, patterns=()):
    folder.mkdir(parents=True, exist_ok=True)
    command = [SUITES[suite].python, "-m", "tests.formats.make", suite, folder, *patterns]
    return subprocess.run(command, cwd=ROOT, env=os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}).returncode == 0


def check(folder, patterns, target):
    cases = [case for case in sorted(folder.iterdir()) if any(fnmatch.fnmatch(case.name, it) for it in patterns)]
    failures = 0
    for case in cases:
        try:
            replay(case, target)
        except (Exception, pytest.fail.Exception) as error:
            print(f"{case.name}: {str(error).replace(str(folder), '')}", flush=True)
            failures += 1
    print(f"{len(cases) - failures} of {len(cases)} pass")
    return failures == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", type=lambda text: text.split(","))
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("patterns", nargs="*", metavar="GLOB", default=["*"])
    parser.add_argument("--target", default="host")
    arguments = parser.parse_args()
    folder, passed = ROOT / "build" / "cases" / arguments.suite, True
    if "make" in arguments.steps:
        passed &= make(arguments.suite, folder, arguments.patterns)
    if "check" in arguments.steps:
        passed &= check(folder, arguments.patterns, arguments.target)
    if "pack" in arguments.steps and passed:
        pack(folder, SUITES[arguments.suite].archive)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
