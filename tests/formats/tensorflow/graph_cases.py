"""What holds TensorFlow's operators together: files, cuts, functions, variables, control flow and lists."""

from tests.formats.tensorflow import control_flow, graph_files, saved_models


def cases():
    yield from graph_files.cases()
    yield from control_flow.cases()
    yield from saved_models.cases()
