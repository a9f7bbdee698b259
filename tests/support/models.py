"""Small models for the tests of the command and the package."""

from pathlib import Path

import onnx
import onnx.parser

ROOT = Path(__file__).parents[2]
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
EXAMPLE = ROOT / "examples/fashion_mnist.onnx"
EXAMPLE_INPUTS = EXAMPLE.with_suffix(".npz")


def write_text(folder, name, text):
    """A model in the IR's text, which can say things that ONNX cannot."""
    path = folder / f"{name}.kir"
    path.write_text(text)
    return path


def scale(folder, factor=2.0):
    """y = x * factor"""
    text = f"""graph(%x: float32[batch, 3]) {{
      %factor = constant {{value = float32[] [{factor}]}}
      %factors = broadcast(%factor) {{shape = [batch, 3]}}
      %y = mul(%x, %factors) from "scale"
      return y = %y
    }}"""
    return write_text(folder, f"scale_{factor}", text)


def sum_and_difference(folder):
    """The outputs are not in alphabetical order."""
    text = """graph(%a: float32[n], %b: float32[n]) {
      %sum = add(%a, %b)
      %difference = sub(%a, %b)
      return sum = %sum, difference = %difference
    }"""
    return write_text(folder, "sum_and_difference", text)


def identity(folder, dtype, shape):
    return write_text(folder, "identity", f"graph(%x: {dtype}{list(shape)}) {{ return y = %x }}")


def accumulate(folder):
    """total += x"""
    text = """graph(%total: float32[4], %x: float32[4]) {
      %next = add(%total, %x)
      return next = %next into %total
    }"""
    return write_text(folder, "accumulate", text)


def write_onnx(folder, graph):
    path = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17, "other" : 1]> {graph}'), path)
    return path


def affine(folder):
    """y = x * gain + x, in ONNX"""
    graph = """affine (float[batch, 3] x, float gain) => (float[batch, 3] y) {
      scaled = Mul(x, gain)
      y = Add(scaled, x)
    }"""
    return write_onnx(folder, graph)


def unsupported(folder):
    return write_onnx(folder, "unsupported (float[3] x) => (float[3] y) { y = other.Frobnicate(x) }")
