"""Races as ratios, in JSON or as tables."""

import importlib.metadata
import json
import platform
import re
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.engines import KILN, KILN_SYMBOLIC, PEERS
from bench.measure import Measurement, Race


@dataclass(frozen=True)
class Row:
    model: str
    engines: Mapping[str, Measurement]
    ratio: float  # Kiln's speed over the fastest peer's
    symbolic_ratio: float | None  # the symbolic artifact's speed over the static one's


@dataclass(frozen=True)
class Table:
    threads: int
    rows: Sequence[Row]
    geometric_mean: float


@dataclass(frozen=True)
class Report:
    cpu: str
    versions: Mapping[str, str]
    tables: Sequence[Table]


def cpu_name() -> str:
    """With family and model, since a virtual machine may call any generation by the same name."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    details = [f"{key} {fields[key]}" for key in ("cpu family", "model", "CPU part") if key in fields]
    vectors = [flag for flag in ("avx2", "avx512f") if flag in fields.get("flags", "").split()]
    return f"{fields.get('model name', platform.machine())} ({', '.join(details + vectors)})"


def versions() -> dict[str, str]:
    """Kiln's is its commit, since it is measured as built in the checkout."""
    git = subprocess.run(["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"], capture_output=True)
    peers = {engine.name: importlib.metadata.version(engine.package) for engine in PEERS}
    return {KILN.name: git.stdout.decode().strip() or "(no commit)", **peers}


def make_row(race: Race) -> Row:
    kiln, symbolic = race.engines[KILN.name].latency_seconds, race.engines.get(KILN_SYMBOLIC.name)
    peer = min(race.engines[engine.name].latency_seconds for engine in PEERS if engine.name in race.engines)
    return Row(race.model, race.engines, peer / kiln, kiln / symbolic.latency_seconds if symbolic else None)


def make_report(races: Sequence[Race]) -> Report:
    tables = []
    for threads in sorted({race.threads for race in races}):
        rows = [make_row(race) for race in races if race.threads == threads]
        tables.append(Table(threads, rows, statistics.geometric_mean(row.ratio for row in rows)))
    return Report(cpu_name(), versions(), tables)


def speed_cells(row: Row) -> dict[str, str]:
    latencies = {f"{name} ms": f"{engine.latency_seconds * 1e3:.3f}" for name, engine in row.engines.items()}
    cells = {"model": row.model, **latencies, "ratio": f"{row.ratio:.2f}x"}
    if row.symbolic_ratio is not None:
        cells["symbolic to static"] = f"{row.symbolic_ratio:.2f}x"
    return cells


def cost_cells(row: Row) -> dict[str, str]:
    engines = row.engines.items()
    return {
        "model": row.model,
        **{f"{name} compile s": f"{engine.compile_seconds:.1f}" for name, engine in engines if engine.compile_seconds},
        **{f"{name} load ms": f"{engine.load_seconds * 1e3:.1f}" for name, engine in engines},
        **{f"{name} MiB": f"{engine.peak_bytes / 2**20:.0f}" for name, engine in engines},
    }


def markdown_table(records: Sequence[Mapping[str, str]]) -> str:
    """Aligned, so that it reads in a terminal too."""
    columns: list[list[str]] = []
    for heading in max(records, key=len):
        values = [record.get(heading, "") for record in records]
        width = max(map(len, [heading, *values]))
        align, rule = (str.rjust, "-" * (width - 1) + ":") if columns else (str.ljust, "-" * width)
        columns.append([align(text, width) for text in (heading, rule, *values)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def as_text(report: Report) -> str:
    parts = [f"{report.cpu}\n" + ", ".join(f"{name} {version}" for name, version in report.versions.items())]
    for table in report.tables:
        mean = {"model": "geometric mean", "ratio": f"{table.geometric_mean:.2f}x"}
        parts += [f"Latency, threads: {table.threads}", markdown_table([*map(speed_cells, table.rows), mean])]
    # These hardly depend on the thread count, and the most threads take the most memory.
    last = report.tables[-1]
    parts += [f"Start-up and peak memory, threads: {last.threads}", markdown_table([*map(cost_cells, last.rows)])]
    return "\n\n".join(parts)


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), indent=2)
