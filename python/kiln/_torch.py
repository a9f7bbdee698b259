"""PyTorch's objects as sources. Whoever has one has imported torch, so this never does."""

import copy
import io
import sys
from typing import Any, Protocol

from kiln._error import Error


class ExportedProgram(Protocol):
    """What `torch.export.export` gives."""

    @property
    def graph_signature(self) -> Any: ...


def archive_of(source: Any) -> Any:
    """The bytes of its .pt2 archive, if `source` is an exported program. Otherwise `source`."""
    torch = sys.modules.get("torch")
    if torch is None:
        return source
    if isinstance(source, torch.nn.Module):
        raise Error(
            f"cannot read a {type(source).__name__}: pass torch.export.export(model.eval(), (example_input,)), "
            'or use torch.compile(model, backend="kiln")'
        )
    if not isinstance(source, torch.export.ExportedProgram):
        return source
    program = copy.copy(source)
    program.example_inputs = None  # they would be pickled, which not every input can be
    try:
        torch.export.save(program, archive := io.BytesIO())
    except Exception as error:
        raise Error(f"torch.export.save cannot write the program, so Kiln cannot read it: {error}") from error
    return archive.getvalue()
