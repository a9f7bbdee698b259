"""Whole networks against PyTorch, and its tensors on the device. It runs where PyTorch is installed, as in a bundle."""

import pytest

import kiln
from kiln import Spec
from tests.gpu.target import GPU

torch = pytest.importorskip("torch")
engines, networks = (pytest.importorskip(f"bench.gpu.{name}") for name in ("engines", "networks"))
DEVICE = engines.device_of(GPU)
needs_cuda = pytest.mark.skipif(DEVICE != "cuda", reason="KILN_TEST_GPU is not cuda")


@pytest.mark.parametrize("backends", [[], pytest.param(["cublaslt"], marks=needs_cuda)])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", ["resnet18", "minilm"])
@torch.no_grad()
def test_a_network_is_right(name, dtype, backends):
    network, x = networks.make(name, dtype, DEVICE)
    model = engines.compile_with_kiln(network, x, GPU, backends)
    for _ in range(3):  # CUDA's first run is launches, its second builds a graph, and its third replays that
        assert engines.error_of(model, network, x) <= 1


@needs_cuda
def test_tensors_stay_on_the_device_and_streams_keep_their_order():
    model = kiln.compile(kiln.trace(lambda x: x + 1, Spec(("n",))), GPU)
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1 << 24, device="cuda")
        for _ in range(50):
            x = torch.from_dlpack(model(x + 1))
        assert x.is_cuda
        assert (x == 100).all()
