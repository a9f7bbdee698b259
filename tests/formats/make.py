"""Saves cases with the real framework. `python -m tests.formats` runs this in the framework's environment.

A suite's module has a generator `cases()` of pairs: a name, and a function that saves a model into the folder that it
is given and returns its `Case`. Each seeds its own random numbers, so that it is the same when it is made alone.
"""

import fnmatch
import importlib
import shutil
import sys
import traceback
from pathlib import Path

from tests.formats.suites import SUITES


def main(suite, folder, *patterns):
    module = importlib.import_module(f"tests.formats.{SUITES[suite].format}.{SUITES[suite].module}")
    names, failures = set(), 0
    for name, make in module.cases():
        assert name not in names, f"two cases are named {name}"
        names.add(name)
        if patterns and not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        own = Path(folder, name)
        shutil.rmtree(own, ignore_errors=True)
        own.mkdir(parents=True)
        try:
            make(own).save(own)
        except Exception:
            print(f"cannot make {name}:\n{traceback.format_exc(-3)}", file=sys.stderr)
            shutil.rmtree(own)
            failures += 1
    for stale in Path(folder).iterdir():
        if stale.name not in names:
            shutil.rmtree(stale)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
