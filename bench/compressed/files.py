"""The compressed forms of the suite's models. As a program, prints the models that they are made from."""

from pathlib import Path

from bench.suite import CACHE

INT8 = ("resnet50", "mobilenetv2", "minilm")
INT4 = "gpt2_step"
PRUNED = "distilbert"
PERCENT_ZEROS = (50, 70, 80, 90)


def file_of(name: str, form: str) -> Path:
    return CACHE / "models" / "compressed" / f"{name}_{form}.onnx"


if __name__ == "__main__":
    print(*INT8, INT4, PRUNED)
