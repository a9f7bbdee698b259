"""Measures each network in Kiln from every format that it was saved in, and in its framework's own engines."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.formats.engines import EAGER, INDUCTOR, LITERT, kiln_reading
from bench.formats.export import export
from bench.formats.suite import FILES, NETWORKS, Network
from bench.measure import Entrant, Plan, Race, enter, race
from bench.options import add_plan_options, plan_of
from bench.oracle import SamplePair
from bench.report import cpu_name, markdown_table
from bench.suite import Model

# torch.compile takes minutes for each.
TIMED_IN_PYTORCH = ("resnet50", "distilbert")


def measure(network: Network, plan: Plan, with_peers: bool) -> list[Race]:
    samples = SamplePair(*network.samples(network.frameworks[-1])[:2])
    files = {format: network.file(format) for framework in network.frameworks for format in framework.formats}
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder:
        entrants = [
            enter(kiln_reading(format), Model(network.name, file, file), samples, Path(folder))
            for format, file in files.items()
        ]
        if with_peers and "tflite" in files:
            entrants.append(Entrant(LITERT, files["tflite"]))
        if with_peers and network.name in TIMED_IN_PYTORCH:
            entrants += [Entrant(EAGER, files["pt2"]), Entrant(INDUCTOR, files["pt2"])]
        return [Race(network.name, threads, race(entrants, samples, threads, plan)) for threads in plan.threads]


def cells(measured: Race) -> dict[str, str]:
    """A peer is compared with Kiln on the file that the peer runs."""
    times = {name: engine.latency_seconds * 1e3 for name, engine in measured.engines.items()}
    own = {name: time for name, time in times.items() if name in FILES}
    base = own.get("tflite") or own.get("pt2") or own["onnx"]
    return {
        "network": measured.model,
        "Kiln, ms": ", ".join(f"{format} {time:.2f}" for format, time in own.items()),
        "spread": f"{max(own.values()) / min(own.values()) - 1:.0%}",
        "peers, ms (Kiln's lead)": ", ".join(
            f"{name} {time:.2f} ({time / base:.2f}x)" for name, time in times.items() if name not in own
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.formats", description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS), metavar="NAME", help=", ".join(NETWORKS))
    parser.add_argument("--no-peers", action="store_true", help="time Kiln alone")
    add_plan_options(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - set(NETWORKS):
        parser.error(f"{', '.join(unknown)}: not one of {', '.join(NETWORKS)}")

    plan, networks = plan_of(arguments), [NETWORKS[name] for name in arguments.networks]
    export(networks)
    races: list[Race] = []
    for network in networks:
        print("measuring", network.name, file=sys.stderr)
        races += measure(network, plan, not arguments.no_peers)
    print(cpu_name())
    for threads in plan.threads:
        table = markdown_table([cells(each) for each in races if each.threads == threads])
        print(f"\nLatency by format, threads: {threads}\n\n{table}")


if __name__ == "__main__":
    main()
