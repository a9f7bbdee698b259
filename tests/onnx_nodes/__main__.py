"""Runs the node tests, and reports how the list of expected failures differs from the results."""

import argparse
import collections
import contextlib
import json
import re
import sys

from tests.onnx_nodes import cases, page
from tests.onnx_nodes.forms import FORMS
from tests.onnx_nodes.results import EXPECTED_FAILURES, Results, surprise

LONGEST_MESSAGE = 400


def report(results, names, form):
    """Prints each difference as a line of the list. Gives their number."""
    for name in names:
        results.start(name, form)
    print(f"[{form}]")
    differences, totals, passes = 0, collections.Counter(), collections.Counter()
    for name in names:
        outcome, kind = results.outcome(name, form), cases.load(name).kind.name.lower()
        if message := surprise(outcome, is_listed=name in EXPECTED_FAILURES[form]):
            differences += 1
            print(f"{name} = {json.dumps(' '.join(message.split())[:LONGEST_MESSAGE])}", flush=True)
        if not outcome.is_skipped:
            totals[kind] += 1
            passes[kind] += not outcome.failure
    counts = ", ".join(f"{passes[kind]} of {total} {kind}" for kind, total in totals.most_common())
    print(f"# passed: {counts or 'none'}; differences from the list: {differences}")
    return differences


def main():
    parser = argparse.ArgumentParser("python -m tests.onnx_nodes", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks cases by name")
    parser.add_argument("--form", action="append", choices=FORMS, help="may be repeated; plain by default")
    parser.add_argument("--page", action="store_true", help="also write docs/operators.md")
    arguments = parser.parse_args()
    names = [name for name in cases.names() if re.search(arguments.pattern, name)]
    if not names:
        parser.error(f"no case matches {arguments.pattern!r}")
    with contextlib.closing(Results()) as results:
        differences = sum(report(results, names, form) for form in arguments.form or ["plain"])
        if arguments.page:
            page.PAGE.write_text(page.render(results))
    return differences > 0


if __name__ == "__main__":
    sys.exit(main())
