"""The calls that Kiln makes to CUDA's driver and to cuBLASLt, against stand-ins. No kernel runs here."""

import contextlib
import ctypes
import gc
import json
import subprocess
from pathlib import Path

import numpy as np
import nvidia
import pytest

import kiln
from bench.accuracy import tensor_error
from kiln import Spec, ops
from tests.gpu.target import command, strategies_of
from tests.support import models
from tests.support.worker import Worker

HERE = Path(__file__).parent
TOOLKIT = Path("/usr/local/cuda/include")
OUT_OF_MEMORY, NO_DEVICE, ILLEGAL_ADDRESS = 2, 100, 700


def build(source, library, *options):
    words = ["clang-19", "-shared", "-fPIC", HERE / source, f"-Wl,-soname,{library.name}", "-o", library, *options]
    subprocess.run(words, check=True)
    return library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    headers = Path(nvidia.__path__[0], "cu13/include")
    return build("stand_in_driver.c", tmp_path_factory.mktemp("cuda") / "libcuda.so.1", "-I", headers)


def with_driver(library, check, *arguments):
    check(ctypes.CDLL(library), *arguments)


def in_new_process(library, check, *arguments):
    with contextlib.closing(Worker()) as worker:
        worker.run(with_driver, library, check, *arguments)


def counts_during(driver, action, *names):
    before = [driver.stand_in_count(name.encode()) for name in names]
    action()
    return [driver.stand_in_count(name.encode()) - count for name, count in zip(names, before, strict=True)]


def replay(driver):
    model = kiln.compile(models.EXAMPLE, "cuda")
    images = np.load(models.EXAMPLE_INPUTS)[model.inputs[0].name]
    names = [
        "cuLaunchKernel",
        "cuGraphInstantiateWithFlags",
        "cuGraphLaunch",
        "cuGraphExecKernelNodeSetParams_v2",
        "cuMemAlloc_v2",
    ]
    first, second, third, smaller = (counts_during(driver, lambda n=n: model(images[:n]), *names) for n in (4, 4, 4, 3))
    assert (first[0] > 3, first[1:4], second, third) == (True, [0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 1, 0, 0]), (
        first,
        second,
        third,
    )
    assert smaller[:4] == [0, 0, 1, first[0]], smaller
    assert model(images[:0]).shape[0] == 0
    model = None
    gc.collect()
    for made, undone in [
        ("cuMemAlloc_v2", "cuMemFree_v2"),
        ("cuStreamCreate", "cuStreamDestroy_v2"),
        ("cuGraphCreate", "cuGraphDestroy"),
        ("cubin", "cuModuleUnload"),
        ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"),
    ]:
        assert driver.stand_in_count(made.encode()) == driver.stand_in_count(undone.encode()) > 0, made


def test_a_second_run_is_one_graph_with_no_allocation_and_all_is_released(library):
    in_new_process(library, replay)


def launch_everything(_):
    from tests.gpu.test_gpu_kernels import CASES

    for guard_pages, name in enumerate(["attention", "sort", "long scan", "nonzero", "convolution"]):
        function, arrays, _ = CASES[name]
        graph = kiln.trace(function, *(Spec((f"n{x.shape[0]}", *x.shape[1:]), x.dtype) for x in arrays))
        model = kiln.compile(graph, "cuda", guard_pages=guard_pages % 2 == 1)
        for _ in range(2):
            model(*arrays)


def test_every_kind_of_launch_keeps_the_limits(library):
    in_new_process(library, launch_everything)


def load_on_other_devices(driver):
    graph, x = kiln.trace(ops.relu, Spec((4,))), np.zeros(4, np.float32)
    for architecture, loaded in [(86, [1, 0]), (90, [0, 1])]:
        driver.stand_in_set_architecture(architecture)
        assert counts_during(driver, lambda: kiln.compile(graph, "cuda+sm_80")(x), "cubin", "ptx") == loaded
    driver.stand_in_set_architecture(75)
    with pytest.raises(kiln.Error, match=r"compiled for sm_80, but the device is sm_75; use the target cuda\+sm_75"):
        kiln.compile(graph, "cuda+sm_80")(x)
    assert counts_during(driver, lambda: kiln.compile(graph, "cuda")(x), "cubin") == [1]


def test_the_cubin_or_the_ptx_is_loaded_as_the_device_needs(library):
    in_new_process(library, load_on_other_devices)


def fail_each_call(driver):
    graph, x = kiln.trace(ops.relu, Spec((4,))), np.zeros(4, np.float32)
    failures = [("cuInit", NO_DEVICE, "no CUDA-capable device"), ("cuMemAlloc_v2", OUT_OF_MEMORY, "out of memory")]
    names = ["cuModuleLoadData", "cuModuleGetFunction", "cuStreamCreate", "cuMemcpyHtoDAsync_v2", "cuLaunchKernel"]
    failures += [
        (name, ILLEGAL_ADDRESS, f"{name} failed with error 700")
        for name in [*names, "cuStreamSynchronize", "cuMemcpyDtoHAsync_v2"]
    ]
    for name, code, words in failures:
        model = kiln.compile(graph, "cuda+sm_90")
        driver.stand_in_fail(name.encode(), code)
        with pytest.raises(kiln.Error, match=words):
            model(x)
        driver.stand_in_fail(b"", 0)
        model(x)


def test_an_error_of_the_driver_is_named_and_the_next_call_works(library):
    in_new_process(library, fail_each_call)


class WithStream:
    """An output of a model, as a library's tensor that notes the stream it is asked for."""

    def __init__(self, array):
        self.array, self.streams = array, []
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream):
        self.streams.append(stream)
        return self.array.__dlpack__()


class Posing:
    """Memory of the driver's, in the capsule of a NumPy array of the same shape."""

    def __init__(self, driver, like):
        self.like, self.address = like, ctypes.c_uint64()
        context = ctypes.c_void_p()
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 7)
        driver.cuCtxPushCurrent_v2(context)
        driver.cuMemAlloc_v2(ctypes.byref(self.address), ctypes.c_size_t(like.nbytes))

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        capsule, pointer_in = self.like.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
        pointer_in.restype, pointer_in.argtypes = ctypes.POINTER(ctypes.c_uint64), [ctypes.py_object, ctypes.c_char_p]
        tensor = pointer_in(capsule, b"dltensor")
        tensor[0], tensor[1] = self.address.value, 2
        return capsule


def stay_on_the_device(driver):
    x = np.zeros((4, 4), np.float32)
    model = kiln.compile(kiln.trace(ops.relu, Spec(x.shape)), "cuda")
    y = WithStream(model(Posing(driver, x)))
    assert y.__dlpack_device__() == (2, 0)
    assert counts_during(
        driver, lambda: model(y), "cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"
    ) == [1, 0, 0]
    assert y.streams[0] > 2
    for waits in (1, 0):  # for the reader of the output that was dropped, before its memory is used again
        assert counts_during(driver, lambda: model(x), "cuCtxSynchronize") == [waits]
    for like, words in [(x.T, "must be contiguous"), (x.astype(np.int32), "float32"), (x[:2], "shape")]:
        with pytest.raises(kiln.Error, match=words):
            model(Posing(driver, like))


def test_dlpack_tensors_are_never_copied(library):
    in_new_process(library, stay_on_the_device)


def test_the_device_is_listed(library):
    devices = json.loads(command("devices", "--json", LD_LIBRARY_PATH=str(library.parent)).stdout)["devices"]
    (device,) = (it for it in devices if it["target"] == "cuda")
    assert (device["name"], device["usable"], device["memory_bytes"]) == ("Stand-in (sm_90)", True, 1 << 33)


def multiply(_, cublaslt, folder):
    ctypes.CDLL(cublaslt)
    random = np.random.default_rng(0)
    w, v, b = (random.standard_normal(shape, np.float32) for shape in [(6, 5), (7, 5), (7,)])
    for function, shape in [
        (lambda x: x[:, 1:] @ w @ v.T + b, (3, 7)),
        (lambda x: x.transpose(0, 2, 1) @ x, (2, 4, 3)),
    ]:
        model = kiln.compile(kiln.trace(function, Spec(("n", *shape[1:]))), "cuda", backends=["cublaslt"])
        assert strategies_of(model, folder) == ["back end cublaslt"]
        for count in (shape[0], 1, 0):
            x = random.standard_normal((count, *shape[1:]), np.float32)
            assert tensor_error(model(x), function(x)) <= 1


@pytest.mark.skipif(not (TOOLKIT / "cublasLt.h").exists(), reason="the back end is built only with the CUDA toolkit")
def test_cublaslt_is_asked_for_the_right_products(library, tmp_path):
    cublaslt = build("stand_in_cublaslt.cc", tmp_path / "libcublasLt.so.13", "-I", TOOLKIT, library, "-lstdc++")
    in_new_process(library, multiply, cublaslt, tmp_path)
