"""What NVRTC makes of a model. It needs no GPU."""

import re

import kiln


def build(source, target, folder, **options):
    """Gives the model and its PTX, once it is known that no kernel spills a register."""
    model = kiln.compile(source, target, dump=folder, **options)
    (ptx,), (log,) = ([path.read_text() for path in folder.glob(f"*-kernels.{kind}")] for kind in ("ptx", "log"))
    spills = re.findall(r"(\d+) bytes spill stores", log)
    assert spills == ["0"] * ptx.count(".entry")
    assert f".target {re.search('sm_[0-9]+', target)[0]}" in ptx
    return model, ptx
