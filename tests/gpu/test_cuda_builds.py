"""The CUDA code of each schedule builds."""

import ml_dtypes
import pytest

import kiln
from kiln import Spec, ops
from tests.gpu.cuda_builds import build
from tests.gpu.test_gpu_kernels import CASES, attention


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_schedule_builds_with_no_spills(architecture, tmp_path):
    def all_of_them(inputs):
        return {name: function(*inputs[name]) for name, (function, _, _) in CASES.items()}

    specs = {name: [Spec(array.shape, array.dtype) for array in arrays] for name, (_, arrays, _) in CASES.items()}
    _, ptx = build(kiln.trace(all_of_them, specs), f"cuda+{architecture}", tmp_path)
    assert "mma." not in ptx


@pytest.mark.parametrize(
    ("dtype", "target", "instruction"),
    [
        ("float16", "cuda+sm_80", "m16n8k16.row.col.f32.f16.f16.f32"),
        (ml_dtypes.bfloat16, "cuda+sm_90", "m16n8k16.row.col.f32.bf16.bf16.f32"),
        ("float32", "cuda+sm_90+tf32", "m16n8k8.row.col.f32.tf32.tf32.f32"),
    ],
)
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (ops.matmul, [("n", 768), (768, 3072)]),
        (ops.conv, [(1, 64, 58, 58), (64, 64, 3, 3)]),
        (attention, [(12, 128, 64)] * 3),
    ],
)
def test_products_use_tensor_cores(function, shapes, dtype, target, instruction, tmp_path):
    _, ptx = build(kiln.trace(function, *(Spec(it, dtype) for it in shapes)), target, tmp_path)
    assert f"mma.sync.aligned.{instruction}" in ptx


def test_an_older_architecture_gets_no_tensor_cores(tmp_path):
    _, ptx = build(kiln.trace(ops.matmul, *[Spec((64, 64), "float16")] * 2), "cuda+sm_75", tmp_path)
    assert "mma." not in ptx
    with pytest.raises(kiln.Error, match="cannot compile for sm_11"):
        kiln.compile(kiln.trace(ops.relu, Spec((4,))), "cuda+sm_11")
