"""Programs that torch.export saves. A case checks a family of operators at once, since exporting is slow."""

from tests.formats.pytorch import elementwise, files, layers, networks, programs, quantized, tensors


def cases():
    for module in (elementwise, tensors, layers, programs, files, networks, quantized):
        yield from module.CASES.items()
