"""Makes docs/operators.md from the results."""

import collections
import re

import onnx

from tests.onnx_nodes import cases
from tests.onnx_nodes.cases import Kind
from tests.onnx_nodes.results import EXPECTED_FAILURES
from tests.support.models import ROOT

PAGE = ROOT / "docs/operators.md"
TEMPLATE = """\
# ONNX operators

<!-- Written by `python -m tests.onnx_nodes --page`. -->

Of the {ordinary:,} node tests of onnx {version} that are neither refused nor random, **{passed:,} pass**
in native code, at their own tolerances. [The ONNX page](onnx.md) has the element types, and the corners where Kiln
departs from the specification.

## Results

*Expanded* tests run an operator's function body in its place. *Random* tests expect NumPy's random numbers, so only
their types and shapes are compared. An operator in bold has a [failure](#failures).

| Operator | Tests passed | Expanded | Random |
| --- | --- | --- | --- |
{rows}

## Failures

{failures}

## Operators with no node test

Kiln's own tests cover these: {untested}.

From `com.microsoft`: {microsoft}.
{missing}
## Refused

Kiln leaves out strings, image decoding, `ai.onnx.ml` and the training preview. {refused_count} tests get an error
that says so: {refused}.
"""


def imported_operators():
    """The names in the importer's tables."""
    sources = "".join(path.read_text() for path in (ROOT / "src/import/onnx/operators").glob("*.cpp"))
    return set(re.findall(r'\{"([\w.]+)",', sources))


def listed(names):
    return ", ".join(sorted(names, key=str.lower))


def row(operator, names, kinds, passing):
    columns = [[], [], []]
    for name in names:
        columns[2 if kinds[name] is Kind.RANDOM else int("_expanded" in name)].append(name in passing)
    cells = [f"{sum(column)} of {len(column)}" if column else "" for column in columns]
    return f"| {' | '.join([operator if passing.issuperset(names) else f'**{operator}**', *cells])} |"


def failures(names):
    by_reason = collections.defaultdict(list)
    for name in names:
        by_reason[EXPECTED_FAILURES["plain"].get(name, "Not yet explained")].append(f"`{name}`")
    rows = [f"| {reason} | {listed(group)} |" for reason, group in by_reason.items()]
    return "\n".join(["| Reason | Tests |", "| --- | --- |", *rows]) if rows else "None."


def render(results):
    passing = results.passing(cases.names())
    kinds = {name: cases.load(name).kind for name in cases.names()}
    ordinary = {name for name, kind in kinds.items() if kind is Kind.ORDINARY}
    tested, refused = collections.defaultdict(list), collections.defaultdict(list)
    for name, kind in kinds.items():
        (refused if kind is Kind.REFUSED else tested)[cases.operator_of(name)].append(name)

    imported = imported_operators()
    untested = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} - {*tested, *refused}
    return TEMPLATE.format(
        version=onnx.__version__,
        ordinary=len(ordinary),
        passed=len(ordinary & passing),
        rows="\n".join(row(operator, tested[operator], kinds, passing) for operator in sorted(tested, key=str.lower)),
        failures=failures(name for name in kinds if name not in passing),
        untested=listed(untested & imported),
        microsoft=listed(name.rpartition(".")[2] for name in imported if name.startswith("com.microsoft.")),
        missing=f"\nNot supported: {listed(untested - imported)}.\n" if untested - imported else "",
        refused_count=sum(name in passing for names in refused.values() for name in names),
        refused=listed(f"{operator} of strings" if operator in tested else operator for operator in refused),
    )
