"""Kiln against its peers, on the same ONNX files. docs/benchmark.md gives the method."""
