"""Saves a function or a layer with whichever Paddle is installed, and asks Paddle's predictor what it gives.

Paddle 3 writes the JSON program and Paddle 2 the protobuf, so the same cases test both.
"""

import json
import warnings
import zlib

import numpy as np
import paddle
from paddle.base.layer_helper import LayerHelper
from paddle.base.proto import framework_pb2

from tests.formats.case import Case

LEGACY = paddle.__version__.startswith("2.")
PROGRAM = "model.pdmodel" if LEGACY else "model.json"
CASES = {}
# What a case draws its weights and inputs from. It is seeded for each.
random = np.random.RandomState()


def floats(*shape, low=-2.0, high=2.0, dtype="float32"):
    """An input whose elements all differ. An extent that is a pair is open, and has each size in one run."""

    def draw(sizes):
        count = np.prod(sizes, dtype=int)
        return np.asarray(((random.permutation(count) + 0.37) / count * (high - low) + low).reshape(sizes), dtype)

    return drawn(shape, draw)


def integers(*shape, low=0, high=3, dtype="int64"):
    return drawn(shape, lambda sizes: np.asarray(random.randint(low, high, sizes), dtype))


def bools(*shape):
    return integers(*shape, high=2, dtype="bool")


def drawn(shape, draw):
    return lambda: [draw([size[run] if isinstance(size, tuple) else size for size in shape]) for run in range(2)]


def given(first, second=None, dtype="float32"):
    """An input with these values in the two runs."""
    return lambda: [np.array(values, dtype) for values in (first, first if second is None else second)]


def weight(*shape, low=-1.0, high=1.0):
    values = paddle.nn.initializer.Assign(floats(*shape, low=low, high=high)()[0])
    return paddle.static.create_parameter(list(shape), "float32", default_initializer=values)


def tensor(value, dtype="int32"):
    """A number that reaches its operator as a tensor, and not as an attribute."""
    return paddle.full([1], value, dtype)


def old(type, inputs, outputs=("Out",), **attributes):
    """An operator of Paddle 1, which Paddle 2 runs but no longer writes. `outputs` may map slots to types."""
    helper = LayerHelper(type)
    types = outputs if isinstance(outputs, dict) else dict.fromkeys(outputs, "float32")
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in types.items()}
    helper.append_op(type=type, inputs=inputs, outputs=results, attrs=attributes)
    return next(iter(results.values()))


def save_static(function, prefix, specs):
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        inputs = {spec.name: paddle.static.data(spec.name, spec.shape, spec.dtype) for spec in specs}
        outputs = list(function(**inputs))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(prefix, list(inputs.values()), outputs, executor, program=main)


def save_script(function, prefix, specs):
    """With Python's branches, loops and lists."""
    paddle.disable_static()
    paddle.jit.save(paddle.jit.to_static(function, input_spec=specs, full_graph=True), prefix)


def save_layer(make, prefix, specs):
    paddle.disable_static()
    layer = make()
    for name, parameter in layer.state_dict().items():
        # Weights that repeat keep the archive small.
        values = np.resize(random.uniform(-1, 1, 101), parameter.shape)
        is_factor = parameter.ndim == 1 and name.endswith(("weight", "_variance"))
        fan_in = max(values.size / parameter.shape[-1 if parameter.ndim == 2 else 0], 3)
        parameter.set_value((1 + values / 4 if is_factor else values * (3 / fan_in) ** 0.5).astype("float32"))
    layer.eval()
    paddle.jit.save(layer, prefix, input_spec=specs)


def operators_in(block):
    for operation in block["ops"]:
        if operation["#"].startswith("1."):
            yield operation["#"][2:].rstrip("_")
        for region in operation.get("regions", []):
            yield from operators_in(region["blocks"][0])


def tidy(path, edit):
    """Takes out the stack traces, which hold paths of this machine, and gives the program's operators."""
    if not LEGACY:
        return set(operators_in(json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]))
    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    operations = [operation for block in program.blocks for operation in block.ops]
    for attribute in (it for operation in operations for it in operation.attrs if it.name == "op_callstack"):
        del attribute.strings[:]
    for operation in operations if edit else []:
        edit(operation)
    path.write_bytes(program.SerializeToString())
    return {operation.type for operation in operations}


def predict(folder, inputs):
    config = paddle.inference.Config()
    config.set_prog_file(str(folder / PROGRAM))
    if (folder / "model.pdiparams").exists():
        config.set_params_file(str(folder / "model.pdiparams"))
    config.switch_ir_optim(False)
    config.disable_mkldnn()
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.run()
    fed = {name: inputs[name] for name in predictor.get_input_names()}
    return fed, {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}


def case(save=save_static, /, *, only=True, fixed=False, refusal=None, edit=None, move=None, **inputs):
    """Registers a function of tensors that gives a list of them.

    With `fixed`, open extents have their first sizes, which compiles faster and tests the other path of a converter.
    Once Paddle has run it, `edit` may change each operation of a protobuf into what an older Paddle wrote for it, and
    `move` may rearrange the files and name the model.
    """

    def make(function, folder):
        random.seed(zlib.crc32(function.__name__.encode()))
        paddle.seed(1)
        arrays = {name: draw()[:1] * 2 if fixed else draw() for name, draw in inputs.items()}
        specs = [
            paddle.static.InputSpec([a if a == b else -1 for a, b in zip(x.shape, y.shape, strict=True)], x.dtype, name)
            for name, (x, y) in arrays.items()
        ]
        with warnings.catch_warnings(action="ignore"), paddle.utils.unique_name.guard():
            save(function, str(folder / "model"), specs)
        (folder / "model.pdiparams.info").unlink(missing_ok=True)
        count = 0 if refusal else 2 if save is not save_static or any(-1 in spec.shape for spec in specs) else 1
        runs = [predict(folder, {name: pair[run] for name, pair in arrays.items()}) for run in range(count)]
        operators = tidy(folder / PROGRAM, edit) - {"data", "feed", "fetch"}
        return Case(move(folder) if move else PROGRAM, runs, operators, refusal=refusal)

    def register(function):
        assert function.__name__ not in CASES, f"two cases are named {function.__name__}"
        if only:
            CASES[function.__name__] = lambda folder: make(function, folder)
        return function

    return register
