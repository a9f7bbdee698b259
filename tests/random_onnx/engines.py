"""The ways to run a model."""

import warnings

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

import kiln
from tests.gpu.target import GPU


def run_kiln(model, feeds, **options):
    compiled = kiln.compile(model, **options)
    return [list(compiled.run(feed).values()) for feed in feeds]


def guarded(model, feeds):
    return run_kiln(model, feeds, guard_pages=True, threads=1)


def unguarded(model, feeds):
    """Guard pages keep buffers out of the arena, so this is the check of the memory plan, and of narrower vectors."""
    return run_kiln(model, feeds, target="x86-64-v3", threads=2)


def on_gpu(model, feeds):
    return run_kiln(model, feeds, target=GPU, guard_pages=len(model) % 4 != 0)


def interpreter(model, feeds):
    return run_kiln(model, feeds, target="reference")


def onnx_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    return [session.run(None, feed) for feed in feeds]


def onnx_reference(model, feeds):
    evaluator = ReferenceEvaluator(onnx.load_from_string(model))
    with warnings.catch_warnings(action="ignore"):
        return [[np.asarray(output) for output in evaluator.run(None, feed)] for feed in feeds]
