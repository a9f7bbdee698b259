"""Other layouts of the archive, and the other files that PyTorch saves."""

import io
import json
import pathlib
import pickle

import safetensors.torch
import torch
from torch import nn
from torch.export.pt2_archive._package import package_pt2
from torch.jit._serialization import save as save_script
from torch.jit._trace import trace

from tests.formats.case import Case
from tests.formats.pytorch.exporting import MODEL, as_module, bare, exported, floats, rewrite


class Small(nn.Linear):
    def __init__(self):
        super().__init__(3, 2)


class Trap:
    """Unpickling it would make a file in the current folder."""

    def __reduce__(self):
        return pathlib.Path.touch, (pathlib.Path("unpickled"),)


def pickled(thing):
    torch.save(thing, buffer := io.BytesIO())
    return buffer.getvalue()


def rewritten(make, change):
    def changed(folder):
        case = make(folder)
        rewrite(folder / MODEL, change)
        return case

    return changed


def as_before_folders(name, content):
    """The members that PyTorch wrote up to 2.7, which spelled symbols plainly at first."""
    if name.endswith("models/model.json"):
        return "serialized_exported_program.json", content.replace(b"Symbol('", b"").replace(
            b"', positive=True, integer=True)", b""
        )
    return ("serialized_state_dict.pt", pickled(Trap())) if name.endswith("weights_config.json") else None


def with_pickled_weight(name, content):
    if name.endswith("weights_config.json"):
        table = json.loads(content)
        table["config"]["weight"]["use_pickle"] = True
        return name, json.dumps(table)
    return name, pickled(Trap()) if name.endswith("weight_0") else content


def with_trapped_inputs(name, content):
    return name, pickled(Trap()) if "sample_inputs" in name else content


def two_programs(**fields):
    def make(folder):
        case = exported(lambda x: x * 3, floats(2), **fields)(folder)
        functions = {"double": lambda x: x * 2, "triple": lambda x: x * 3}
        programs = {name: bare(torch.export.export(as_module(it), (torch.ones(2),))) for name, it in functions.items()}
        package_pt2(folder / MODEL, exported_programs=programs)
        return case

    return make


def refused(write, refusal):
    def make(folder):
        torch.manual_seed(0)
        write(folder / "model.pt")
        return Case("model.pt", [], refusal=refusal)

    return make


def write_script(path):
    save_script(trace(Small(), torch.ones(3)), path)
    rewrite(path, lambda name, content: None if name.endswith(("debug_pkl", "serialization_id")) else (name, content))


def core_operators(folder):
    """Saves the list of the installed PyTorch's core operators beside a case."""
    schemas = [it for it in torch._C._jit_get_all_schemas() if it.name.startswith("aten::")]
    packets = [(getattr(torch.ops.aten, it.name.removeprefix("aten::")), it.overload_name) for it in schemas]
    overloads = [getattr(packet, name or "default") for packet, name in packets]
    names = {str(it).removeprefix("aten.").removesuffix(".default") for it in overloads if torch.Tag.core in it.tags}
    (folder / "core_operators.txt").write_text("\n".join(sorted(names)))
    return exported(Small, floats(3))(folder)


PICKLE = r"(?s)pickled PyTorch model or state dict.*torch.export.save"
OPEN = {"sizes": [{"n": 3}, {"n": 5}]}
CASES = {
    "core_operators": core_operators,
    "old_layout": rewritten(exported(lambda x: x.view(-1) * x.shape[0], floats("n", 2), **OPEN), as_before_folders),
    "old_layout_pickled": rewritten(
        exported(Small, floats(3), refusal="(?s)older PyTorch.*export.load"), as_before_folders
    ),
    "pickled_weight": rewritten(
        exported(Small, floats(3), refusal='weight "weight".*opens no pickle'), with_pickled_weight
    ),
    "pickled_inputs": rewritten(exported(Small, floats(3)), with_trapped_inputs),
    "chosen_program": two_programs(options={"signature": "triple"}),
    "unchosen_program": two_programs(refusal='signature=: "double", "triple"'),
    "pickled_script": refused(write_script, "(?s)TorchScript.*TS2EPConverter"),
    "pickled_model": refused(lambda path: torch.save([nn.Linear(3, 2), Trap()], path), PICKLE),
    "pickled_state_dict": refused(lambda path: torch.save(Small().state_dict(), path), PICKLE),
    "pickled_legacy": refused(lambda path: torch.save(Trap(), path, _use_new_zipfile_serialization=False), PICKLE),
    "pickled_plainly": refused(lambda path: path.write_bytes(pickle.dumps([Trap(), nn.ReLU()])), PICKLE),
    "safetensors": refused(
        lambda path: safetensors.torch.save_file(Small().state_dict(), path), "weights but no graph"
    ),
}
