"""Runs clang-tidy on the C++ sources that it has not already found clean.

A clean result is remembered under a hash of all that could change it: the tool, its configuration, the compile command
and every file that the source includes. The hash leaves out where the checkout is, so clones share their results.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
# Templates that nothing instantiates are all the libraries', and a quarter of the time.
OPTIONS = ["--quiet", "--extra-arg=-fdelayed-template-parsing", "--extra-arg=-Wno-delayed-template-parsing-in-cxx20"]
ROOT = Path(__file__).resolve().parent.parent
CLEAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kiln" / "tidy"


def compile_commands(build: Path) -> dict[Path, str]:
    """The command for each of the project's own sources: not for those that are generated or installed."""
    entries = json.loads((build / "compile_commands.json").read_text())
    folders = [ROOT / name for name in ("src", "python", "tests")]
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    return {source: command for source, command in commands.items() if any(map(source.is_relative_to, folders))}


def files_read(build: Path) -> dict[Path, list[Path]]:
    """For each source, the files that its last compilation read, itself first."""
    log = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    records = [[build / line.strip() for line in record.splitlines()[1:]] for record in log.split("\n\n")]
    return {files[0].resolve(): files for files in records if files}


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def tool_version() -> str:
    return subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]


def clean_marker(source: Path, command: str, files: list[Path]) -> Path:
    """The file whose existence says that exactly this input passed."""
    configurations = [file for folder in source.parents if (file := folder / ".clang-tidy").exists()]
    parts = [tool_version(), command.replace(str(ROOT), ""), *map(digest, configurations + files)]
    return CLEAN / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def check(build: Path, source: Path, marker: Path) -> bool:
    result = subprocess.run([CLANG_TIDY, *OPTIONS, "-p", build, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Ninja build folder that is up to date")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    commands, files = compile_commands(arguments.build), files_read(arguments.build)
    markers = {source: clean_marker(source, command, files[source]) for source, command in commands.items()}
    changed = [source for source, marker in markers.items() if not marker.exists()]
    print(f"clang-tidy: checking {len(changed)} of {len(markers)} sources", flush=True)

    CLEAN.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda source: check(arguments.build, source, markers[source]), changed))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
