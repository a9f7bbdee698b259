"""The forms in which a case is run, in native code. Each gives the outputs, or None if the case has no such form."""

import copy

from onnx import numpy_helper

import kiln
from kiln import onnx_backend
from kiln._error import UnboundError
from tests.gpu.target import GPU


def plain(case):
    return onnx_backend.prepare(case.model, target="host").run(case.inputs)


def constant(case):
    """Every tensor input is an initializer."""
    model, feed = copy.deepcopy(case.model), case.feed
    tensors = [declared for declared in model.graph.input if declared.type.HasField("tensor_type")]
    if not tensors:
        return None
    for declared in tensors:
        model.graph.initializer.append(numpy_helper.from_array(feed.pop(declared.name), declared.name))
        model.graph.input.remove(declared)
    return onnx_backend.prepare(model, target="host", guard_pages=True).run(feed)


def symbolic(case):
    """The first dimension of each input is a symbol of its own.

    The length of an operand such as a list of axes decides a rank. Those follow the data, so where the compiler asks
    for a size, the last symbol is given up. It is a failure if none is left, which the backend would hide.
    """
    model, feed, constants = copy.deepcopy(case.model), case.feed, {}
    shapes = [shape for declared in model.graph.input if (shape := shape_in(declared.type)).dim]
    sizes = [copy.deepcopy(shape.dim[0]) for shape in shapes]
    if not shapes:
        return None
    for index, shape in enumerate(shapes):
        shape.dim[0].dim_param = f"first_{index}"
    while True:
        try:
            compiled = kiln.compile(kiln.read(model.SerializeToString(), constants=constants), guard_pages=True)
        except UnboundError as error:
            constants |= {name: feed.pop(name) for name in error.values}
            if not error.values:
                shapes.pop().dim[0].CopyFrom(sizes.pop())
            if not shapes:
                raise
        else:
            return compiled.run(feed).values()


def gpu(case):
    return onnx_backend.prepare(case.model, target=GPU, guard_pages=True).run(case.inputs)


def shape_in(type):
    kind = type.WhichOneof("value")
    return type.tensor_type.shape if kind == "tensor_type" else shape_in(getattr(type, kind).elem_type)


FORMS = {form.__name__: form for form in (plain, constant, symbolic, gpu)}
