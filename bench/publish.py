"""Turns the benchmark's JSON into the table and the chart of docs/performance.md."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from bench.engines import KILN, PEERS
from bench.report import markdown_table

Json = dict[str, Any]


def figures(row: Json, key: str, unit: float, form: str) -> str:
    """One for each engine, Kiln's first."""
    engines = [row["engines"].get(engine.name) for engine in (KILN, *PEERS)]
    return ", ".join(f"{engine[key] / unit:{form}}" if engine else "none" for engine in engines)


def table_of(tables: list[Json]) -> str:
    records: dict[str, dict[str, str]] = {}
    mean = {"Model": "Geometric mean"}
    for table in tables:
        threads = table["threads"]
        mean[f"Ratio at {threads}"] = f"{table['geometric_mean']:.2f}"
        for row in table["rows"]:
            record = records.setdefault(row["model"], {"Model": row["model"]})
            record[f"ms at {threads}"] = figures(row, "latency_seconds", 1e-3, ".3g")
            record[f"Ratio at {threads}"] = f"{row['ratio']:.2f}"
    for row in tables[-1]["rows"]:
        records[row["model"]]["Compile, s"] = f"{row['engines'][KILN.name]['compile_seconds']:.1f}"
        records[row["model"]]["Peak MiB"] = figures(row, "peak_bytes", 2**20, ".0f")
    return markdown_table([*records.values(), mean])


def draw(tables: list[Json], path: Path) -> None:
    models = [row["model"] for row in tables[0]["rows"]]
    figure = Figure((7, 1 + 0.35 * len(models)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(tables)
    for index, table in enumerate(tables):
        places = [place + (index + 0.5) * height - 0.4 for place in range(len(models))]
        bars = axes.barh(places, [row["ratio"] for row in table["rows"]], height, label=f"threads: {table['threads']}")
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models, parse_math=False)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Kiln's speed over the faster peer's")
    axes.legend()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kiln"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("results", type=Path, help="what `python -m bench --json` printed")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    tables = json.loads(arguments.results.read_text())["tables"]
    print(table_of(tables))
    if arguments.chart:
        draw(tables, arguments.chart)


if __name__ == "__main__":
    main()
