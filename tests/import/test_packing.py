"""Packed codes and block formats. ONNX Runtime has none of these, so the oracle is onnx.reference."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import kiln
from tests.support.onnx_cases import Case, every_target

RANDOM = np.random.default_rng(0)
BLOCKS = (
    "q1_0:128:18 q2_0:64:18 q4_0:32:18 q4_1:32:20 q5_0:32:22 q5_1:32:24 q8_0:32:34 q8_1:32:36 q2_k:256:84 q3_k:256:110 "
    "q4_k:256:144 q5_k:256:176 q6_k:256:210 q8_k:256:292 iq4_nl:32:18 iq4_xs:256:136 tq1_0:256:54 tq2_0:256:66 "
    "mxfp4:32:17 nvfp4:64:36"
)


def run(case, target, form="values"):
    model, inputs = case.model(form)
    return kiln.compile(model.SerializeToString(), target=target).run(inputs)["y0"]


def expected(case):
    model, inputs = case.model("values")
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, inputs)[0]


@every_target
@pytest.mark.parametrize("word", [2, 12], ids=["uint8", "uint32"])
@pytest.mark.parametrize(("radix", "group"), [(2, 1), (8, 1), (256, 1), (3, 5), (5, 27), (255, 7)])
def test_codes_come_back_from_their_words(radix, group, word, target):
    codes = RANDOM.integers(0, radix, (2, 61, 3), np.uint8)
    digits = {"radix": radix, "group_size": group, "axis": 1, "opset": 29}
    packing = Case("Pack", codes, output_type=word, **digits)
    words = run(packing, target, "symbolic")
    np.testing.assert_array_equal(words, expected(packing), strict=True)
    np.testing.assert_array_equal(run(Case("Unpack", words, np.int64(61), **digits), target), codes, strict=True)


@every_target
@pytest.mark.parametrize("layout", BLOCKS.split())
def test_any_bytes_decode_as_a_block(layout, target):
    name, elements, size = layout.split(":")
    payload = RANDOM.integers(0, 256, 600 * int(size), np.uint8)
    case = Case("DequantizePacked", payload, format=f"gguf:{name}", shape=[200, 3 * int(elements)], opset=29)
    flushed = np.finfo(np.float32).tiny * 128
    np.testing.assert_allclose(run(case, target), expected(case), rtol=1e-6, atol=flushed)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("Pack", np.uint8([1]), bits=9), "bits must be from 1 to 8"),
        (Case("Pack", np.uint8([1]), radix=256, group_size=8), "do not fit in 63 bits"),
        (Case("Unpack", np.uint8([1]), np.int64(3), bits=3), "3 codes take 2 words, not 1"),
        (Case("DequantizePacked", np.uint8([1]), format="gguf:q4_0", shape=[32]), "takes 18 bytes, not 1"),
        (Case("DequantizePacked", np.uint8([1]), format="gguf:q4_0", shape=[32, 1]), "not whole blocks of 32"),
        (Case("DequantizePacked", np.uint8([1]), format="gguf:iq1_s", shape=[256]), '"iq1_s" is not supported'),
    ],
)
def test_errors(case, message):
    with pytest.raises(kiln.Error, match=message):
        run(case, "host")
