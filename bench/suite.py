"""Which models are measured, and where their files are. As a program, prints those that have yet to be exported."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kiln"
SUITE = (
    "resnet18",
    "resnet50",
    "mobilenetv2",
    "efficientnet_b0",
    "vit",
    "minilm",
    "distilbert",
    "gpt2_step",
    "whisper_encoder",
)
# Measured only when named: other sizes, and families that the suite lacks.
EXTRAS = (
    "resnet50_batch8",
    "distilbert_512",
    "densenet121",
    "convnext_tiny",
    "swin_tiny",
    "regnety_016",
    "deeplabv3",
    "resnext50",
    "shufflenet_v2",
    "inception_v3",
    "unet",
    "wav2vec2",
    "mobilevit_s",
    "mixer_s16",
    "llama",
)
NAMES = SUITE + EXTRAS


@dataclass(frozen=True)
class Model:
    name: str
    path: Path  # the ONNX file that every engine runs
    symbolic_path: Path  # the same network with its batch, and for text its length, left open

    @property
    def inputs_path(self) -> Path:
        return self.path.with_suffix(".npz")


def find(name: str) -> Model:
    """A model of the suite, or else the ONNX file at that path."""
    if name in NAMES:
        return Model(name, CACHE / "models" / f"{name}.onnx", CACHE / "models" / f"{name}_symbolic.onnx")
    return Model(name, Path(name), Path(name))


def unexported(names: Sequence[str]) -> list[str]:
    # The exporter writes a model's inputs last, so they mark it as whole.
    return [name for name in names if name in NAMES and not find(name).inputs_path.exists()]


if __name__ == "__main__":
    print(*unexported(sys.argv[1:] or SUITE))
