"""Has LiteRT compute what a case expects."""

import re

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.formats.case import Case
from tests.formats.tflite.builder import Model

FILE = "model.tflite"
BUILTINS = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
# Of the largest output: what LiteRT loses by quantising the inputs of hybrid operators as it runs.
HYBRID_ERROR = 0.08
REFERENCE, USUAL = OpResolverType.BUILTIN_REF, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
FALLBACKS = {REFERENCE: USUAL, USUAL: OpResolverType.BUILTIN}


def operators_in(content):
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    codes = [model.operatorCodes[node.opcodeIndex] for graph in model.subgraphs for node in graph.operators or []]
    builtin = (BUILTINS[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in codes)
    return [name for name in builtin if name != "CUSTOM"]


def load(content, kernels):
    """Some operators have no reference kernel, and a custom one has only XNNPACK's."""
    try:
        interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
        interpreter.allocate_tensors()
        return interpreter
    except (ValueError, RuntimeError) as error:
        if kernels not in FALLBACKS or not re.search("Didn't find op|unresolved custom op", str(error)):
            raise
    return load(content, FALLBACKS[kernels])


def run_all(content, feeds, kernels=REFERENCE, signature=None):
    """Pairs of inputs and outputs, from one interpreter."""
    interpreter, runs = load(content, kernels), []
    for inputs in feeds:
        if signature:
            runs.append((inputs, interpreter.get_signature_runner(signature)(**inputs)))
            continue
        ports = interpreter.get_input_details()
        for port in ports:
            if tuple(port["shape"]) != inputs[port["name"]].shape:
                interpreter.resize_tensor_input(port["index"], inputs[port["name"]].shape)
        interpreter.allocate_tensors()
        for port in ports:
            interpreter.set_tensor(port["index"], inputs[port["name"]])
        interpreter.invoke()
        outputs = {port["name"]: interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}
        runs.append((inputs, outputs))
    return runs


def built(name, build, as_floats=False):
    model = Model(name, as_floats)
    model.subgraph(build)
    return model


def expected_runs(name, build, model, count, kernels):
    feeds = [{key: np.asarray(feed(run)) for key, feed in model.feeds.items()} for run in range(count)]
    runs = run_all(model.serialized(), feeds, kernels)
    if not model.is_hybrid:
        return runs
    # Kiln computes a hybrid operator in floats, so it has to match the same model with float weights.
    exact = run_all(built(name, build, as_floats=True).serialized(), feeds)
    for (_, rough), (_, fine) in zip(runs, exact, strict=True):
        assert all(np.abs(rough[key] - fine[key]).max() <= HYBRID_ERROR * np.abs(fine[key]).max() for key in fine)
    return exact


def table(cases, runs=1, kernels=REFERENCE, **fields):
    """From functions that build a model, by name, to what `cases()` yields. `fields` are those of each `Case`."""

    def maker(name, build):
        def make(folder):
            model = built(name, build)
            (folder / FILE).write_bytes(model.serialized())
            return Case(
                FILE, expected_runs(name, build, model, runs, kernels), operators_in(model.serialized()), **fields
            )

        return make

    return [(name, maker(name, build)) for name, build in cases.items()]
