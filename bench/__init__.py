"""Kiln against its peers, on the same ONNX files. docs/performance.md gives the method."""
