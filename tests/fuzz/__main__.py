"""Fuzzes each parser from seeds that the tests have, once the preset fuzz is built: `python -m tests.fuzz [PARSER...]`.

What it learns stays in build/fuzz/corpus, and an input that fails in build/fuzz/found. `--replay FILE` runs one again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import SEEDS
from tests.support.models import ROOT

BUILD = ROOT / "build/fuzz"
# No file may need more than this to be read or refused.
LIMITS = ["-rss_limit_mb=2048", "-malloc_limit_mb=2048", "-timeout=10"]


def run_fuzzer(name, *arguments, output=None):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        own = {"KILN_PARSER": SEEDS[name].parser, "KILN_SCRATCH": scratch}
        # The system's protobuf and C++ library are not instrumented, which misleads the checks of containers.
        own["ASAN_OPTIONS"] = "detect_container_overflow=0:quarantine_size_mb=64"
        command = [BUILD / "kiln_fuzzer", *LIMITS, *arguments]
        return subprocess.run(command, env=os.environ | own, stdout=output, stderr=output).returncode == 0


def fuzz(name, seconds):
    corpus, found, log = BUILD / "corpus" / name, BUILD / "found", BUILD / f"{name}.log"
    for folder in (corpus, found):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name].make()):
        (corpus / f"seed{number}").write_bytes(seed)
    with log.open("w") as output:
        passed = run_fuzzer(
            name, f"-max_total_time={seconds}", f"-artifact_prefix={found}/{name}-", corpus, output=output
        )
    print(
        f"{name}: {log.read_text(errors='replace').splitlines()[-1] if passed else f'FAILED, as {log} shows'}",
        flush=True,
    )
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(SEEDS), metavar="PARSER", help=", ".join(SEEDS))
    parser.add_argument("--seconds", type=int, default=180, help="for each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--replay", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    if arguments.replay:
        return run_fuzzer(arguments.replay.name.partition("-")[0], arguments.replay.resolve())
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return all(list(pool.map(lambda name: fuzz(name, arguments.seconds), arguments.parsers)))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
