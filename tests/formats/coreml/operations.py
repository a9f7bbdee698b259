"""Operations of MIL, saved in both forms. The oracle is the value that coremltools infers from known inputs."""

import functools

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb  # noqa: N813

from tests.formats.case import normal
from tests.formats.coreml.saving import FILES, convert, save

INPUTS = {"x": normal(0, 2, 3, 4) * 2, "z": normal(1, 2, 3, 4)}


def named(names, **arguments):
    return [getattr(mb, name)(**arguments) for name in names.split()]


def functions(x, z):
    fraction = mb.add(x=mb.mul(x=mb.sigmoid(x=x), y=0.8), y=0.1)
    return [
        *named("abs sign square exp exp2 erf ceil floor round sin cos atan sinh cosh tanh identity", x=x),
        *named("relu relu6 sigmoid softplus softsign softmax", x=x),
        *named("sqrt rsqrt log inverse tan asin acos atanh", x=fraction),
        # Some overwrite their input as they infer.
        *(
            named(name, x=mb.mul(x=x, y=2.0), alpha=0.4)[0]
            for name in ("threshold", "thresholded_relu", "leaky_relu", "elu")
        ),
        *named("clip linear_activation sigmoid_hard", x=x, alpha=-0.5, beta=0.7),
        *(mb.gelu(x=x, mode=mode) for mode in ("EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION")),
    ]


def arithmetic(x, z):
    whole, above, below = mb.floor(x=x), mb.greater(x=x, y=z), mb.less(x=x, y=0.5)
    return [
        *named("add sub mul real_div floor_div maximum minimum", x=x, y=z),
        *named("add sub mul real_div maximum minimum", x=x, y=normal(2, 3, 1)),
        *named("equal not_equal less less_equal greater greater_equal", x=whole, y=mb.floor(x=z)),
        *named("equal less greater_equal add mul", x=whole, y=1.0),
        *named("logical_and logical_or logical_xor", x=above, y=below),
        mb.logical_not(x=above),
        mb.select(cond=above, a=x, b=z),
        mb.pow(x=mb.abs(x=x), y=z),
        mb.matmul(x=x, y=z, transpose_y=True),
        mb.matmul(x=x, y=normal(2, 4, 2)),
    ]


def reductions(x, z):
    names = "sum prod max min mean l1_norm l2_norm log_sum_exp sum_square"
    return [
        *named(" ".join(f"reduce_{name}" for name in names.split()), x=x, axes=[0, -1]),
        *named("reduce_sum reduce_max", x=x, axes=[1], keep_dims=True),
        *named("reduce_argmax reduce_argmin", x=x, axis=1),
        *mb.topk(x=x, k=2, ascending=True),
        mb.cumsum(x=x, axis=1),
        mb.cumsum(x=x, axis=2, reverse=True),
        mb.l2_norm(x=x),
    ]


def shapes(x, z):
    indices = np.int32([[1, 0], [1, 2]])
    return [
        mb.concat(values=[x, z], axis=1),
        mb.stack(values=[x, z], axis=2),
        *mb.split(x=x, num_splits=2, axis=2),
        *mb.split(x=x, split_sizes=[1, 2], axis=1),
        mb.slice_by_index(x=x, begin=[1, 2, 0], end=[2, 0, 3], stride=[1, -1, 2], squeeze_mask=[True, False, False]),
        mb.slice_by_size(x=x, begin=[0, 1, 1], size=[-1, 2, 2]),
        mb.pad(x=x, pad=[1, 0, 0, 2, 1, 1], constant_val=0.5),
        mb.reshape(x=x, shape=[4, -1]),
        mb.transpose(x=x, perm=[2, 0, 1]),
        mb.squeeze(x=mb.cos(x=mb.expand_dims(x=x, axes=[0, 2])), axes=[2]),
        mb.tile(x=x, reps=[1, 2, 2]),
        mb.reverse(x=x, axes=[0, 2]),
        mb.gather(x=x, indices=indices, axis=1),
        mb.gather_along_axis(x=x, indices=mb.reduce_argmax(x=z, axis=1, keep_dims=True), axis=1),
    ]


def program(build, form, known):
    """The values of the outputs are noted, for they are gone once it is converted."""
    values, version = [], ct.target.iOS17 if form == "mlprogram" else None

    @mb.program([mb.TensorSpec(x.shape) for x in INPUTS.values()], opset_version=version)
    def main(x, z):
        outputs = [
            mb.cast(x=y, dtype="fp32")
            for y in build(*([mb.const(val=it) for it in INPUTS.values()] if known else (x, z)))
        ]
        values.extend(y.val for y in outputs)
        return outputs

    return values if known else main


def make(build, form, folder):
    values = program(build, form, known=True)
    assert all(value is not None for value in values), [i for i, value in enumerate(values) if value is None]
    options = {"minimum_deployment_target": ct.target.iOS17} if form == "mlprogram" else {}
    saved = convert(program(build, form, known=False), form, pass_pipeline=ct.PassPipeline.EMPTY, **options)
    return save(saved, folder, [(INPUTS, [np.float32(value) for value in values])])


def cases():
    for form in FILES:
        for build in (functions, arithmetic, reductions, shapes):
            yield f"{form}-{build.__name__}", functools.partial(make, build, form)
