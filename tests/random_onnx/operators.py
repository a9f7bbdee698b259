"""The steps that a random graph is made of. Each adds a few nodes, and gives the value that they compute.

A step keeps to what the specification defines: no index is out of range, no integer is divided by zero, and no cast
overflows. To cover another operator, write a step and give it a weight in STEPS.
"""

import contextlib

import numpy as np
from onnx import helper

from tests.random_onnx.graph import ONE, OTHER_TYPES, Builder, UnsuitableError, each, fixed, is_fixed, product, require

FLOAT = ["float32"]
FLOATS = FLOAT * 9 + ["float64"]
NUMBERS = [*FLOATS, "int32", "int64"]
LARGEST = 2**63 - 1


def replaced(shape, axis, *extents):
    return [*shape[:axis], *extents, *shape[axis + 1 :]]


def has_elements(*extents):
    return min(product(extents)) > 0


def partner_shape(b, shape):
    """One that broadcasts with `shape`, and the shape of their result."""
    if b.chance(0.4):
        return shape, shape
    other, result = [], []
    for extent in shape:
        if extent == ONE and b.chance(0.3):
            other.append(b.extent(7))
        elif not is_fixed(extent) and min(extent) > 1 and b.chance(0.1):
            other.append((1, extent[1]))  # only the run knows whether it broadcasts
        else:
            other.append(b.choice([extent, ONE]))
        result.append(other[-1] if extent == ONE else extent)
    if b.chance(0.1):
        leading = b.extent(3)
        return [leading, *other], [leading, *result]
    dropped = b.between(0, len(shape))
    return other[dropped:], [*shape[:dropped], *result[dropped:]]


def scalar(b, x, value):
    return b.constant(value, x.dtype)


def positive(b, x):
    return b.node("Add", [b.node("Abs", [x]), scalar(b, x, 1)])


def unary(b):
    x = b.pick(NUMBERS)
    exact = ["Abs", "Neg", "Sign", "Identity"]
    if x.dtype != "float32":
        return b.node(b.choice(exact + ["Relu", "Tanh", "Floor"] * x.is_float), [x])
    smooth = "Relu Relu Relu Sigmoid Tanh Erf Gelu HardSwish HardSigmoid LeakyRelu Elu Softplus Softsign Sin Mish"
    return b.node(b.choice([*exact, *smooth.split(), "Floor", "Ceil", "Round"]), [x])


def restricted(b):
    x = b.pick(FLOAT)
    operator = b.choice(["Exp", "Log", "Sqrt", "Reciprocal", "Pow", "Clip"])
    if operator == "Pow":
        exponent = b.choice([2, 2, 3, 1, 0, 0.5, -1])
        return b.node("Pow", [x if exponent >= 1 else positive(b, x), scalar(b, x, exponent)])
    if operator in ("Exp", "Clip"):
        clipped = b.node("Clip", [x, b.choice([None, scalar(b, x, -0.5)]), scalar(b, x, b.choice([0, 1, 6]))])
        return b.node("Exp", [clipped]) if operator == "Exp" else clipped
    return b.node(operator, [positive(b, x)])


def binary(b):
    x = b.pick()
    shape, result = partner_shape(b, x.shape)
    y = b.operand(x.dtype, shape)
    if x.dtype == "bool":
        return b.node(b.choice(["And", "Or", "Xor"]), [x, b.node("Not", [y]) if b.chance(0.3) else y], result)
    if x.dtype != "uint8" and b.chance(0.15):
        operator = "Div" if x.is_float else b.choice(["Div", "Mod"])
        divisor = positive(b, y)
        return b.node(operator, [x, b.node("Neg", [divisor]) if b.chance(0.2) else divisor], result)
    return b.node(b.choice(["Add", "Add", "Mul", "Mul", "Sub", "Max", "Min"]), b.random.sample([x, y], 2), result)


def select(b):
    x = b.pick(NUMBERS)
    shape, result = partner_shape(b, x.shape)
    operator = b.choice(["Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"])
    condition = b.node(operator, [x, b.operand(x.dtype, shape)], result, "bool")
    if b.chance(0.2):
        return condition
    if b.chance(0.3):
        condition = b.operand("bool", result)
    sides = b.random.sample([x, b.operand(x.dtype, b.choice([shape, []]))], 2)
    return b.node("Where", [condition, *sides], result, x.dtype)


def cast(b):
    x, to = b.pick(), b.choice(["float32"] * 5 + OTHER_TYPES)
    if x.is_float and "int" in to:
        x = b.node("Clip", [x, scalar(b, x, 0 if to == "uint8" else -99), scalar(b, x, 99)])
    return b.node("Cast", [x], dtype=to, to=helper.np_dtype_to_tensor_dtype(np.dtype(to)))


def branch(b):
    x = b.pick()
    sides = [x, b.operand(x.dtype, x.shape)]
    if x.dtype in NUMBERS and b.chance(0.5):
        sides[1] = b.node("Sub", sides)
    first = b.chance(0.5)
    condition = b.leaf("bool", [], lambda _, call: first != bool(call), 0.1)
    return b.node("If", [condition, *b.random.sample(sides, 2)], x.shape, x.dtype)


def transpose(b):
    x = b.pick(ranks=range(1, 7))
    order = b.random.sample(range(x.rank), x.rank)
    return b.node("Transpose", [x], [x.shape[axis] for axis in order], perm=order)


def reshape(b):
    x = b.pick(ranks=range(1, 7))
    shape = list(x.shape)
    for _ in range(b.between(1, 3)):
        axis = b.random.randrange(len(shape))
        if b.chance(0.5):
            shape[axis : axis + 2] = [product(shape[axis : axis + 2])]
        else:
            factor = b.choice([it for it in range(1, 17) if all(size % it == 0 for size in shape[axis])])
            parts = [fixed(factor), tuple(size // factor for size in shape[axis])]
            shape = replaced(shape, axis, *b.random.sample(parts, 2))
    if not has_elements(*shape):
        return b.node("Reshape", [x, b.integers(shape)], shape, allowzero=1)
    target = [fixed(0) if (it,) == x.shape[axis : axis + 1] and b.chance(0.5) else it for axis, it in enumerate(shape)]
    if b.chance(0.5):
        target[b.random.randrange(len(target))] = fixed(-1)
    return b.node("Reshape", [x, b.integers(target)], shape)


def change_rank(b):
    x = b.pick()
    axis = b.between(0, x.rank)
    if x.shape[axis : axis + 1] == (ONE,):
        return b.node("Squeeze", [x, b.constant([b.either_end(axis, x.rank)])], replaced(x.shape, axis))
    if b.chance(0.3):
        return b.node("Flatten", [x], [product(x.shape[:axis]), product(x.shape[axis:])], axis=axis)
    axes = b.constant([b.either_end(axis, x.rank + 1)])
    return b.node("Unsqueeze", [x, axes], [*x.shape[:axis], ONE, *x.shape[axis:]])


def repeat(b):
    x = b.pick(ranks=range(1, 6))
    if b.chance(0.6):
        shape, result = partner_shape(b, x.shape)
        return b.node("Expand", [x, b.integers(shape)], result)
    repeats = [b.choice([ONE, b.extent(3)]) for _ in x.shape]
    return b.node("Tile", [x, b.integers(repeats)], [product(pair) for pair in zip(x.shape, repeats, strict=True)])


def sliced_size(size, start, end, step):
    start, end = (it + size if it < 0 else it for it in (start, end))
    if step > 0:
        return len(range(np.clip(start, 0, size), np.clip(end, 0, size), step))
    return len(range(np.clip(start, 0, size - 1), np.clip(end, -1, size - 1), step)) if size else 0


def slice_axes(b):
    x = b.pick()
    shape, rows = list(x.shape), []
    for axis in b.subset(x.rank)[:2]:
        most, step = max(shape[axis]), b.choice([1, 1, 1, 2, 3, -1, -2])
        first, last = (0, LARGEST) if step > 0 else (-1, -LARGEST)
        start, end = (b.choice([it, b.between(-most - 1, most + 1)]) for it in (first, last))
        shape[axis] = tuple(sliced_size(size, start, end, step) for size in shape[axis])
        rows.append((fixed(start), fixed(end), b.either_end(axis, x.rank), step))
    require(b.allows_empty or has_elements(*shape))
    starts, ends, axes, steps = zip(*rows, strict=True)
    return b.node("Slice", [x, b.integers(starts), b.integers(ends), b.constant(axes), b.constant(steps)], shape)


def concat(b):
    x = b.pick()
    axis = b.axis(x)
    extents = [b.choice([x.shape[axis], b.extent(17)]) for _ in range(b.choice([0, 1, 1, 1, 2, 3]))]
    parts = [x, *(b.operand(x.dtype, replaced(x.shape, axis, extent)) for extent in extents)]
    shape = replaced(x.shape, axis, each(lambda *sizes: sum(sizes), x.shape[axis], *extents))
    return b.node("Concat", b.random.sample(parts, len(parts)), shape, axis=b.either_end(axis, x.rank))


def split(b):
    x = b.pick()
    axis = b.axis(x)
    first = b.between(0, min(x.shape[axis]))
    extents = [fixed(first), each(lambda size: size - first, x.shape[axis])]
    require(b.allows_empty or has_elements(*extents))
    parts = b.nodes("Split", [x, b.integers(extents)], [replaced(x.shape, axis, it) for it in extents], axis=axis)
    b.random.shuffle(parts)
    b.pool.append(parts[0])
    return parts[1]


def pad(b):
    x = b.pick(NUMBERS, range(1, 6))
    mode = b.choice(["constant"] * 4 + ["edge", "reflect", "wrap"])
    require(mode == "constant" or has_elements(*x.shape))

    def amount(extent):
        least = -1 if mode == "constant" and min(extent) > 2 else 0
        return b.choice([0, b.between(least, min(3, min(extent) - 1) if mode in ("reflect", "wrap") else 3)])

    before, after = ([amount(extent) for extent in x.shape] for _ in range(2))
    shape = [tuple(size + before[axis] + after[axis] for size in extent) for axis, extent in enumerate(x.shape)]
    fill = [b.fresh(x.dtype, [], 0.8)] if mode == "constant" and b.chance(0.5) else []
    return b.node("Pad", [x, b.integers([fixed(it) for it in before + after]), *fill], shape, mode=mode)


def indices(b, shape, extent):
    require(has_elements(extent))
    return b.leaf("int64", shape, lambda sizes, _: b.numbers.integers(-min(extent), min(extent), sizes))


def gather(b):
    x = b.pick()
    axis = b.axis(x)
    if b.chance(0.3):
        shape = replaced(x.shape, axis, b.extent(9))
        return b.node("GatherElements", [x, indices(b, shape, x.shape[axis])], shape, axis=axis)
    shape = [b.extent(9) for _ in range(b.between(0, 2))]
    operands = [x, indices(b, shape, x.shape[axis])]
    return b.node("Gather", operands, replaced(x.shape, axis, *shape), axis=b.either_end(axis, x.rank))


def scatter(b):
    """Indices repeat only where updates are combined."""
    x = b.pick(NUMBERS)
    axis, reduction = b.axis(x), b.choice(["none", "none", "add", "max"])
    count = ONE if reduction == "none" else b.extent(5)
    if b.chance(0.5):
        operands = [x, indices(b, [count, ONE], x.shape[0]), b.operand(x.dtype, [count, *x.shape[1:]])]
        return b.node("ScatterND", operands, reduction=reduction)
    shape = replaced(x.shape, axis, count)
    operands = [x, indices(b, shape, x.shape[axis]), b.operand(x.dtype, shape)]
    return b.node("ScatterElements", operands, axis=axis, reduction=reduction)


def compress(b):
    x = b.pick()
    axis = b.axis(x)
    masks = [b.numbers.random(size) < 0.6 for size in x.shape[axis]]
    shape = replaced(x.shape, axis, tuple(int(mask.sum()) for mask in masks))
    require(b.allows_empty or has_elements(*shape))
    return b.node("Compress", [x, b.input(masks)], shape, axis=b.either_end(axis, x.rank))


def top_k(b):
    x = b.pick(NUMBERS)
    axis = b.axis(x)
    require(has_elements(*x.shape))
    count = fixed(b.between(1, min(x.shape[axis])))
    shape = replaced(x.shape, axis, count)
    results = [b.value("v", dtype, shape) for dtype in (x.dtype, "int64")]
    b.add("TopK", [x, b.integers([count])], results, axis=b.either_end(axis, x.rank), largest=b.between(0, 1))
    return b.choice(results)


def triangle(b):
    x = b.pick(FLOAT, range(2, 6))
    return b.node("Trilu", [x, b.constant(b.between(-2, 2))], upper=b.between(0, 1))


def reduced_shape(x, axes, keep):
    return [ONE if axis in axes else extent for axis, extent in enumerate(x.shape) if keep or axis not in axes]


def reduce(b):
    x = b.pick(NUMBERS)
    axes, keep = b.subset(x.rank)[: b.choice([1, 1, 2, 6])], b.between(0, 1)
    kinds = ["Sum", "Sum", "Max", "Min"] + ["L1", "L2", "SumSquare"] * x.is_float
    if x.is_float and has_elements(*x.shape):
        kinds += ["Mean", "Mean", "LogSumExp"]
    kind = b.choice(kinds)
    require(kind not in ("Max", "Min") or has_elements(*(x.shape[axis] for axis in axes)))
    listed = [] if len(axes) == x.rank and b.chance(0.5) else [b.constant([b.either_end(it, x.rank) for it in axes])]
    return b.node(f"Reduce{kind}", [x, *listed], reduced_shape(x, axes, keep), keepdims=keep)


def along_axis(b):
    x = b.pick(FLOAT)
    axis, operator = b.axis(x), b.choice(["Softmax", "Softmax", "LogSoftmax", "CumSum", "ArgMax", "ArgMin"])
    written = b.either_end(axis, x.rank)
    if operator == "CumSum":
        return b.node(operator, [x, b.constant(written)], exclusive=b.between(0, 1), reverse=b.between(0, 1))
    if operator.endswith("Softmax"):
        return b.node(operator, [x], axis=written)
    require(has_elements(x.shape[axis]))
    keep, last = b.between(0, 1), b.between(0, 1)
    shape = reduced_shape(x, [axis], keep)
    return b.node(operator, [x], shape, "int64", axis=written, keepdims=keep, select_last_index=last)


def batch_norm(b, x):
    scale, bias, mean = (b.operand(x.dtype, x.shape[1:2], 0.95) for _ in range(3))
    return b.node("BatchNormalization", [x, scale, bias, mean, b.fresh(x.dtype, x.shape[1:2], 0.95, low=0.5)])


def normalize(b):
    x = b.pick(FLOAT, range(2, 6))
    require(has_elements(*x.shape[1:]))
    if b.chance(0.3):
        return batch_norm(b, x)
    if x.rank > 2 and b.chance(0.3):
        return b.node("InstanceNormalization", [x, *(b.operand(x.dtype, x.shape[1:2]) for _ in range(2))], epsilon=0.01)
    axis = b.choice([x.rank - 1, b.between(1, x.rank - 1)])
    weights = [b.operand(x.dtype, x.shape[axis:]) for _ in range(b.between(1, 2))]
    return b.node("LayerNormalization", [x, *weights], axis=b.either_end(axis, x.rank), epsilon=0.01)


def matmul(b):
    x = b.pick(FLOAT * 20 + NUMBERS, range(1, 6))
    free, on_left = b.extent(), b.chance(0.75)
    kept = x.shape[-2:-1] if on_left else x.shape[-1:] * (x.rank > 1)
    inner = x.shape[-1] if on_left or x.rank == 1 else x.shape[-2]
    batch, result = partner_shape(b, x.shape[:-2]) if b.chance(0.5) else ([], x.shape[:-2])
    if b.chance(0.1):
        other, shape = [inner], [*x.shape[:-2], *kept]
    elif on_left:
        other, shape = [*batch, inner, free], [*result, *kept, free]
    else:
        other, shape = [*batch, free, inner], [*result, free, *kept]
    y = b.operand(x.dtype, other)
    return b.node("MatMul", [x, y] if on_left else [y, x], shape)


def gemm(b):
    x = b.pick(FLOAT, [2])
    flip_a, flip_b = b.between(0, 1), b.between(0, 1)
    (rows, inner), columns = x.shape[:: -1 if flip_a else 1], b.extent()
    operands = [x, b.operand(x.dtype, [columns, inner] if flip_b else [inner, columns], 0.8)]
    if b.chance(0.7):
        operands.append(b.operand(x.dtype, b.choice([[], [columns], [rows, ONE], [rows, columns]]), 0.8))
    alpha, beta = b.choice([1.0, 0.5]), b.choice([1.0, -2.0])
    return b.node("Gemm", operands, [rows, columns], transA=flip_a, transB=flip_b, alpha=alpha, beta=beta)


def einsum(b):
    x = b.pick(FLOAT, range(1, 5))
    left = "abcd"[: x.rank]
    extents = dict(zip(left, x.shape, strict=True)) | {"y": b.extent(33), "z": b.extent(5)}
    right = b.random.sample(list(extents), b.between(1, 3))
    letters = sorted({*left, *right})
    result = [
        it for it in b.random.sample(letters, len(letters)) if b.chance(0.5 if it in left and it in right else 0.9)
    ]
    operands = [x, b.operand(x.dtype, [extents[it] for it in right])]
    equation = f"{left},{''.join(right)}->{''.join(result)}"
    return b.node("Einsum", operands, [extents[it] for it in result], equation=equation)


def attention(b):
    query = b.pick(FLOAT, range(2, 5))
    batch, length, width = query.shape[:-2], b.extent(33), b.extent(33)
    key = b.operand(query.dtype, [*batch, query.shape[-1], length], 0.2)
    scores = b.node("MatMul", [query, key], [*query.shape[:-1], length])
    weights = b.node("Softmax", [b.node("Mul", [scores, scalar(b, query, 0.3)])])
    return b.node("MatMul", [weights, b.operand(query.dtype, [*batch, length, width], 0.2)], [*query.shape[:-1], width])


def image(b):
    x = b.pick(FLOAT, b.choice([[4], [3, 4, 5]]))
    require(has_elements(*x.shape[1:]))
    return x


def window(b, x, dilates=True):
    """The attributes of a window that fits `x`, and the extents of its positions."""
    rows, extents = [], []
    for extent in x.shape[2:]:
        size, stride = b.choice([1, 2, 3, 3, 5]), b.choice([1, 1, 1, 2, 3])
        dilation = b.choice([1, 1, 1, 2]) if dilates else 1
        before, after = (b.choice([0, size // 2, size - 1]) for _ in range(2))
        slack = before + after - (size - 1) * dilation - 1
        if min(extent) + slack < 0 or min(extent) < dilation:
            size, dilation, before, after, slack = 1, 1, 0, 0, -1
        rows.append((size, stride, dilation, before, after))
        extents.append(tuple((it + slack) // stride + 1 for it in extent))
    sizes, strides, dilations, before, after = zip(*rows, strict=True)
    return {"kernel_shape": sizes, "strides": strides, "dilations": dilations, "pads": before + after}, extents


def convolution(b):
    x = image(b)
    require(is_fixed(x.shape[1]))
    channels = x.shape[1][0]
    groups = b.choice([1, 1, channels, b.choice([it for it in range(1, channels + 1) if channels % it == 0])])
    features = groups * max(1, b.size(33 if groups == 1 else 3))
    attributes, extents = window(b, x)
    kernel = [fixed(size) for size in attributes["kernel_shape"]]
    bias = [b.operand(x.dtype, [fixed(features)], 0.9)] * b.between(0, 1)
    if b.chance(0.8):
        operator, weight = "Conv", [fixed(features), fixed(channels // groups), *kernel]
    else:
        operator, weight = "ConvTranspose", [fixed(channels), fixed(features // groups), *kernel]
        sizes, strides, dilations, pads = attributes.values()
        extents = [
            tuple(
                (it - 1) * strides[i] + (sizes[i] - 1) * dilations[i] + 1 - sum(pads[i :: len(sizes)]) for it in extent
            )
            for i, extent in enumerate(x.shape[2:])
        ]
        require(all(min(extent) > 0 for extent in extents))
    shape = [x.shape[0], fixed(features), *extents]
    y = b.node(operator, [x, b.operand(x.dtype, weight, 0.85), *bias], shape, group=groups, **attributes)
    return batch_norm(b, y) if b.chance(0.25) else y


def pool(b):
    x = image(b)
    if b.chance(0.2):
        shape = reduced_shape(x, range(2, x.rank), True)
        return b.node(b.choice(["GlobalAveragePool", "GlobalMaxPool"]), [x], shape)
    attributes, extents = window(b, x)
    if b.chance(0.5):
        return b.node("MaxPool", [x], [*x.shape[:2], *extents], **attributes)
    return b.node("AveragePool", [x], [*x.shape[:2], *extents], count_include_pad=b.between(0, 1), **attributes)


def resize(b):
    x = b.pick(FLOAT, [4])
    require(has_elements(*x.shape))
    scales = [1, 1, b.choice([1, 2, 4]), b.choice([1, 2])]
    shape = [product([extent, fixed(scale)]) for extent, scale in zip(x.shape, scales, strict=True)]
    return b.node("Resize", [x, None, b.constant(scales, "float32")], shape, mode=b.choice(["nearest", "linear"]))


STEPS = {
    **{unary: 6, restricted: 3, binary: 12, select: 3, cast: 3, branch: 3},
    **{transpose: 7, reshape: 7, change_rank: 3, repeat: 3, slice_axes: 6, concat: 5, split: 2, pad: 4},
    **{gather: 3, scatter: 2, compress: 2, top_k: 1, triangle: 1, reduce: 6, along_axis: 4, normalize: 3},
    **{matmul: 7, gemm: 2, einsum: 3, attention: 1, convolution: 8, pool: 4, resize: 1},
}


def random_graph(seed):
    b = Builder(seed)
    # A graph that draws on only some steps reaches their combinations sooner.
    steps = b.random.sample(list(STEPS), b.choice([6, 12, len(STEPS)]))
    results, wanted = [], b.choice([2, 2, 3, 3, 4, 4, 5, 6, 8, 14])
    for attempt in range(10 * wanted):
        with contextlib.suppress(UnsuitableError):
            step = b.random.choices(steps, [STEPS[it] for it in steps])[0] if attempt < 5 * wanted else unary
            results.append(step(b))
            b.pool.append(results[-1])
        if len(results) == wanted:
            break
    b.graph.outputs = [results[-1].name]
    for value in reversed(results[:-1]):
        if not any(value.name in node.input for node in b.graph.pruned().nodes) or b.chance(0.1):
            b.graph.outputs.append(value.name)
    return b.graph.pruned()
