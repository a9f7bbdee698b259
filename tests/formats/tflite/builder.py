"""Writes models with LiteRT's own schema objects, which is far quicker than its converter and reaches every option.

A case is a function of a `Subgraph`, whose methods in capitals add the operator of that name and give its outputs.
Outputs are declared as scalars unless a case says otherwise, since LiteRT and Kiln both work their shapes out.
"""

import zlib
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

# What a letter in the shape of an input stands for, in each run.
OPEN_SIZES = {"n": (3, 1, 5), "h": (7, 10, 5), "w": (6, 9, 8)}
OPTION_CLASSES = {
    "Pool2D": ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"],
    "Reducer": ["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL"],
    "Conv3D": ["CONV_3D_TRANSPOSE"],
    "L2Norm": ["L2_NORMALIZATION"],
    "SequenceRNN": ["UNIDIRECTIONAL_SEQUENCE_RNN"],
    "Random": ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"],
}
# The reference resolver takes every operator from its first version, but for this one.
VERSIONS = {"BROADCAST_TO": 2}


@dataclass(frozen=True)
class Codes:
    """A quantised type. With lists, there is a scale for each position along `axis`."""

    dtype: str
    scale: float | list
    zero: int | list = 0
    axis: int = 0


@dataclass(frozen=True)
class Tensor:
    index: int
    type: str | Codes


def dtype_of(type):
    return type.dtype if isinstance(type, Codes) else type


def options_for(operator):
    stem = next((stem for stem, users in OPTION_CLASSES.items() if operator in users), operator.replace("_", ""))
    return next((name for name in vars(schema) if name.lower() == f"{stem}optionst".lower()), None)


def packed(values, bits):
    fields = np.resize(values.ravel().astype(np.uint8) & (2**bits - 1), (-(-values.size * bits // 8), 8 // bits))
    return np.bitwise_or.reduce(fields << np.arange(0, 8, bits, dtype=np.uint8), axis=1)


class Model:
    """With `as_floats`, hybrid weights are stored as the floats that they stand for."""

    def __init__(self, seed, as_floats=False):
        self.random = np.random.default_rng(zlib.crc32(seed.encode()))
        self.as_floats = as_floats
        self.is_hybrid = False
        self.stored = schema.ModelT()
        self.stored.version, self.stored.buffers = 3, [schema.BufferT()]
        self.stored.operatorCodes, self.stored.subgraphs, self.stored.signatureDefs = [], [], []
        # For each input of the first subgraph: a function from the number of a run to an array.
        self.feeds = {}

    def subgraph(self, build, *types):
        """Gives its index. `types` are those of its inputs, each a dtype and a shape."""
        graph = Subgraph(self)
        outputs = build(graph, *(graph.parameter(*type) for type in types))
        graph.stored.outputs = [it.index for it in (outputs if isinstance(outputs, list | tuple) else [outputs])]
        return graph.index

    def serialized(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.stored.Pack(builder), b"TFL3")
        return bytes(builder.Output())


class Subgraph:
    def __init__(self, model):
        self.model, self.random, self.index = model, model.random, len(model.stored.subgraphs)
        self.stored = schema.SubGraphT()
        self.stored.tensors, self.stored.operators, self.stored.inputs = [], [], []
        model.stored.subgraphs.append(self.stored)

    def declare(self, type, shape=(), **fields):
        tensor = schema.TensorT()
        tensor.name, tensor.type = f"t{len(self.stored.tensors)}", getattr(schema.TensorType, dtype_of(type).upper())
        tensor.shape = [1 if isinstance(size, str) else size for size in shape]
        if any(isinstance(size, str) for size in shape):
            tensor.shapeSignature = [-1 if isinstance(size, str) else size for size in shape]
        if isinstance(type, Codes):
            tensor.quantization = codes = schema.QuantizationParametersT()
            codes.scale, codes.quantizedDimension = np.float32(type.scale).reshape(-1), type.axis
            codes.zeroPoint = np.broadcast_to(np.int64(type.zero), codes.scale.shape).copy()
        vars(tensor).update(fields)
        self.stored.tensors.append(tensor)
        return Tensor(len(self.stored.tensors) - 1, type)

    def parameter(self, type, shape=()):
        tensor = self.declare(type, shape)
        self.stored.inputs.append(tensor.index)
        return tensor

    def draw(self, shape, type, span):
        dtype = dtype_of(type)
        if dtype == "bool":
            return self.random.random(shape) < 0.5
        if dtype.startswith("float"):
            # Numbers with few bits compress well.
            return (np.round(self.random.uniform(*(span or (-2, 2)), shape) * 256) / 256).astype(dtype)
        limits = np.iinfo(dtype)
        whole = (limits.min, limits.max) if isinstance(type, Codes) else (max(limits.min, -9), 9)
        return self.random.integers(*(span or whole), shape, dtype, endpoint=True)

    def x(self, *shape, type="float32", span=None):
        """A random input."""

        def draw(run):
            return self.draw([OPEN_SIZES[size][run] if isinstance(size, str) else size for size in shape], type, span)

        tensor = self.parameter(type, shape)
        self.model.feeds[f"t{tensor.index}"] = draw
        return tensor

    def given(self, *runs, type="int32"):
        """An input with these values, one for each run."""
        tensor = self.parameter(type, np.shape(runs[0]))
        self.model.feeds[f"t{tensor.index}"] = lambda run: np.array(runs[run % len(runs)], dtype_of(type))
        return tensor

    def every(self, codes):
        """An input with each code of an 8-bit type, or a spread of those of a wider one."""
        limits = np.iinfo(codes.dtype)
        return self.given(np.linspace(limits.min, limits.max, 256 if limits.bits == 8 else 701).round(), type=codes)

    def constant(self, values, type=None, shape=None, **fields):
        values = np.asarray(values)
        type = type or {"f": "float32", "i": "int32", "b": "bool"}[values.dtype.kind]
        bits = {"int4": 4, "int2": 2}.get(dtype_of(type))
        buffer = schema.BufferT()
        buffer.data = packed(values, bits) if bits else np.frombuffer(values.astype(dtype_of(type)).tobytes(), np.uint8)
        self.model.stored.buffers.append(buffer)
        return self.declare(type, shape or values.shape, buffer=len(self.model.stored.buffers) - 1, **fields)

    def w(self, *shape, type="float32", span=None):
        """Random weights."""
        if dtype_of(type) == "int4":
            return self.constant(self.random.integers(-8, 8, shape), type)
        fallback = {"float32": (-1, 1), "int8": (-127, 127)}.get(dtype_of(type))
        return self.constant(self.draw(shape, type, span or fallback), type)

    def hybrid(self, *shape, axis=None, dtype="int8"):
        """Quantised weights for an operator on floats, with a scale for each position along `axis`.

        They are signed even if `dtype` is uint8, as in the first hybrid models.
        """
        self.model.is_hybrid = True
        greatest = 7 if dtype == "int4" else 127
        codes = self.random.integers(-greatest, greatest + 1, shape)
        scales = np.float32(self.random.uniform(0.3, 0.8, 1 if axis is None else shape[axis]) / greatest)
        if self.model.as_floats:
            return self.constant(codes * scales.reshape(-1, *[1] * (len(shape) - 1 - (axis or 0))))
        return self.constant(codes, Codes(dtype, list(scales), 0, axis or 0))

    def state(self, *shape, type="float32"):
        return self.declare(type, shape, isVariable=True)

    def node(self, name, inputs, out, shapes, custom=None):
        """Python's numbers and lists among `inputs` become constants, and None is absent."""
        code = schema.OperatorCodeT()
        code.builtinCode = (
            schema.BuiltinOperator.CUSTOM if custom is not None else getattr(schema.BuiltinOperator, name)
        )
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), VERSIONS.get(name, 1)
        node = schema.OperatorT()
        if custom is not None:
            code.customCode, node.customOptions = name, np.frombuffer(bytes(custom), np.uint8)
        inputs = [it if it is None or isinstance(it, Tensor) else self.constant(it) for it in inputs]
        types = [inputs[0].type] if out is None else out if isinstance(out, list) else [out]
        outputs = [self.declare(*each) for each in zip(types, shapes or [()] * len(types), strict=True)]
        node.opcodeIndex = len(self.model.stored.operatorCodes)
        node.inputs, node.outputs = [it.index if it else -1 for it in inputs], [it.index for it in outputs]
        self.model.stored.operatorCodes.append(code)
        self.stored.operators.append(node)
        return node, outputs if isinstance(out, list) else outputs[0]

    def custom(self, name, options, *inputs, out=None, shapes=None):
        return self.node(name, inputs, out, shapes, options)[1]

    def __getattr__(self, name):
        if not name.isupper():
            raise AttributeError(name)

        def add(*inputs, out=None, shapes=None, intermediates=(), activation=None, **fields):
            """`out` is the type of the output, or a list of them; by default that of the first input."""
            node, outputs = self.node(name, inputs, out, shapes)
            node.intermediates = [self.declare(type).index for type in intermediates]
            if activation:
                fields["fusedActivationFunction"] = getattr(schema.ActivationFunctionType, activation)
            if kind := options_for(name):
                options = getattr(schema, kind)()
                assert set(fields) <= set(vars(options)), f"{kind} has only {list(vars(options))}"
                vars(options).update(fields)
                if hasattr(schema.BuiltinOptions, kind[:-1]):
                    node.builtinOptionsType, node.builtinOptions = getattr(schema.BuiltinOptions, kind[:-1]), options
                else:
                    node.builtinOptions2Type, node.builtinOptions2 = getattr(schema.BuiltinOptions2, kind[:-1]), options
            return outputs

        return add
