"""Runs clang-tidy on the C++ sources that it has not already found clean.

A clean result is remembered under a hash of all that could change it: the tool, its configuration, the compile command
and every file that the source includes. The hash leaves out where the checkout is, so clones share their results.

Most of a source's time goes to the libraries' headers, so several sources are checked as one. If that finds anything,
which may only be that they do not fit together, each is checked alone.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
# Templates that nothing instantiates are all the libraries', and a quarter of the time.
OPTIONS = ["--quiet", "--extra-arg=-fdelayed-template-parsing", "--extra-arg=-Wno-delayed-template-parsing-in-cxx20"]
ROOT = Path(__file__).resolve().parent.parent
CLEAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kiln" / "tidy"
LARGEST_BATCH = 12
# Roughly, the name that a line declares outside any function or class.
DECLARATION = re.compile(
    r"^(?!TEST|namespace|using namespace|using enum|template)(?:\w[^(={\n]*)[ *&](\w+) ?[(={[]", re.M
)


def compile_commands(build: Path) -> dict[Path, str]:
    """The command for each of the project's own sources: not for those that are generated or installed."""
    entries = json.loads((build / "compile_commands.json").read_text())
    folders = [ROOT / name for name in ("src", "python", "backends", "tests")]
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    return {source: command for source, command in commands.items() if any(map(source.is_relative_to, folders))}


def files_read(build: Path) -> dict[Path, list[Path]]:
    """For each source, the files that its last compilation read."""
    log = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    records = [[build / line.strip() for line in record.splitlines()[1:]] for record in log.split("\n\n")]
    return {file.resolve(): files for files in records for file in files if file.suffix in (".c", ".cc", ".cpp")}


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


def batches(sources: list[Path], commands: dict[Path, str]) -> list[list[Path]]:
    """The sources of a batch have one folder and the same flags, and declare different names."""
    found: list[tuple[tuple[Path, str], set[str], list[Path]]] = []
    for source in sorted(sources):
        setting = source.parent, commands[source].partition(" -o ")[0]
        names = set(DECLARATION.findall(source.read_text()))
        for its_setting, its_names, batch in found:
            if its_setting == setting and its_names.isdisjoint(names) and len(batch) < LARGEST_BATCH:
                its_names |= names
                batch.append(source)
                break
        else:
            found.append((setting, names, [source]))
    return sorted((batch for _, _, batch in found), key=len, reverse=True)


def check(build: Path, batch: list[Path], markers: dict[Path, Path]) -> bool:
    *others, last = batch
    included = [f"--extra-arg=-include{source}" for source in others]
    result = subprocess.run([CLANG_TIDY, *OPTIONS, *included, "-p", build, last], capture_output=True, text=True)
    if result.returncode == 0:
        for source in batch:
            markers[source].touch()
        return True
    if others:
        return all([check(build, [source], markers) for source in batch])  # noqa: C419 (each reports its own)
    print(result.stdout + result.stderr, end="", flush=True)
    return False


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
        passed = list(pool.map(lambda batch: check(arguments.build, batch, markers), batches(changed, commands)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
