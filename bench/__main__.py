"""Measures Kiln against its peers on the suite, or on any ONNX files."""

import argparse
import sys

from bench import report, suite
from bench.engines import KILN, KILN_SYMBOLIC, PEERS
from bench.measure import Race, measure
from bench.options import add_plan_options, plan_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("models", nargs="*", default=suite.SUITE, metavar="MODEL", help="a name, or an ONNX file")
    add_plan_options(parser)
    parser.add_argument("--symbolic", action="store_true", help="also time an artifact that serves any batch")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    arguments = parser.parse_args()

    if unexported := " ".join(suite.unexported(arguments.models)):
        parser.error(f'not exported yet: {unexported}. Run: make models ONLY="{unexported}"')
    for name in arguments.models:
        if not suite.find(name).path.is_file():
            parser.error(f"{name} is neither a file nor one of {', '.join(suite.NAMES)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    plan = plan_of(arguments)
    engines = [KILN, *PEERS, *([KILN_SYMBOLIC] if arguments.symbolic else [])]
    races: list[Race] = []
    status = 0
    for name in arguments.models:
        print("measuring", name, file=sys.stderr)
        try:
            races += measure(suite.find(name), engines, plan)
        except Exception as failure:  # Engines share no error type, and the other models are still worth measuring.
            print(f"error: {name}: {failure}", file=sys.stderr)
            status = 1

    if races:
        render = report.as_json if arguments.json else report.as_text
        print(render(report.make_report(races)))
    return status


if __name__ == "__main__":
    sys.exit(main())
