"""The options that say how long a benchmark measures."""

import argparse

from bench.measure import Plan


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_plan_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive, action="append", help="may be repeated (default: 1 and 2)")
    parser.add_argument("--rounds", type=positive, default=Plan.rounds, help="each engine's (default: %(default)s)")


def plan_of(arguments: argparse.Namespace) -> Plan:
    return Plan(threads=arguments.threads or Plan.threads, rounds=arguments.rounds)
