"""Kiln and its peers, as functions of a tensor that is on the device."""

import copy
from collections.abc import Callable
from typing import Any

import torch

import kiln
from bench.accuracy import RELATIVE_TOLERANCE

Function = Callable[[torch.Tensor], Any]
KILN, EAGER, INDUCTOR = "Kiln", "eager", "torch.compile"


def device_of(target: str) -> str:
    """Where PyTorch runs. It has no OpenCL."""
    return "cuda" if target.startswith("cuda") else "cpu"


def compile_with_kiln(network: torch.nn.Module, x: torch.Tensor, target: str, backends: list[str]) -> Function:
    program = torch.export.export(copy.deepcopy(network).cpu(), (x.cpu(),))
    return kiln.compile(program, target, backends=backends)


def peers(network: torch.nn.Module) -> dict[str, Function]:
    torch.compiler.reset()
    return {EAGER: network, INDUCTOR: torch.compile(network, mode="reduce-overhead")}


def error_of(function: Function, network: torch.nn.Module, x: torch.Tensor) -> float:
    """In the tolerances of the network's type, against its weights in float64."""
    actual = torch.from_dlpack(function(x))
    expected = copy.deepcopy(network).double()(x.double() if x.is_floating_point() else x)
    allowed = RELATIVE_TOLERANCE[str(actual.dtype).removeprefix("torch.")] * expected.abs().max()
    return float((actual - expected).abs().max() / allowed)
