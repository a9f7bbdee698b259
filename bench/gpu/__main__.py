"""Measures the latency at batch 1 of Kiln, PyTorch and torch.compile with CUDA graphs. Tensors stay on the device."""

import argparse
import statistics
import time

import torch

from bench.gpu import engines, networks
from bench.gpu.engines import EAGER, INDUCTOR, KILN, Function
from bench.options import positive
from bench.report import markdown_table

WARM_UPS = 5


def seconds_of(function: Function, x: torch.Tensor) -> float:
    start = time.perf_counter()
    function(x)
    if x.is_cuda:
        torch.cuda.synchronize()
    return time.perf_counter() - start


def medians(functions: dict[str, Function], x: torch.Tensor, runs: int) -> dict[str, float]:
    """The engines take turns, so that a change of the clocks falls on all."""
    turns = [{name: seconds_of(function, x) for name, function in functions.items()} for _ in range(WARM_UPS + runs)]
    return {name: statistics.median(turn[name] for turn in turns[WARM_UPS:]) for name in functions}


def measure(name: str, dtype: str, arguments: argparse.Namespace) -> tuple[dict[str, str], dict[str, float]]:
    """A row of the table, and Kiln's lead over each peer."""
    network, x = networks.make(name, dtype, engines.device_of(arguments.target))
    functions = {KILN: engines.compile_with_kiln(network, x, arguments.target, arguments.backend)}
    functions |= engines.peers(network)
    own, theirs = (engines.error_of(functions[engine], network, x) for engine in (KILN, EAGER))
    # In 16 bits a deep network is further from float64 than one layer may be.
    if not own <= max(1, 2 * theirs):
        raise SystemExit(f"error: {name} in {dtype} is {own:.3g} tolerances off, and in PyTorch {theirs:.3g}")
    seconds = medians(functions, x, arguments.runs)
    row = {"model": name} | {f"{engine} ms": f"{value * 1e3:.4g}" for engine, value in seconds.items()}
    leads = {f"lead over {peer}": seconds[peer] / seconds[KILN] for peer in (EAGER, INDUCTOR)}
    return row | {heading: f"{lead:.2f}x" for heading, lead in leads.items()}, leads


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    known = list(networks.NETWORKS)
    parser.add_argument("names", nargs="*", default=known, metavar="NAME", help=", ".join(known))
    parser.add_argument("--target", default="cuda", help="with another, PyTorch runs on the CPU (default: cuda)")
    parser.add_argument("--backend", action="append", default=[], help="such as cublaslt")
    parser.add_argument("--dtype", action="append", choices=["float32", "float16", "bfloat16"])
    parser.add_argument("--runs", type=positive, default=200, help="of each engine (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"{', '.join(unknown)}: not one of {', '.join(known)}")
    is_cuda = engines.device_of(arguments.target) == "cuda"
    if is_cuda and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = "+tf32" in arguments.target
    print(f"{torch.cuda.get_device_name() if is_cuda else 'The CPU'}, PyTorch {torch.__version__}")
    for dtype in arguments.dtype or ["float32", "float16"]:
        rows, leads = zip(*(measure(name, dtype, arguments) for name in arguments.names), strict=True)
        means = {key: f"{statistics.geometric_mean(each[key] for each in leads):.2f}x" for key in leads[0]}
        print(f"\n{dtype}\n\n{markdown_table([*rows, {'model': 'geometric mean', **means}])}", flush=True)


if __name__ == "__main__":
    main()
