"""Compiles a small trained network, classifies ten Fashion-MNIST test images with it, and times it."""

import statistics
import time
import timeit
from pathlib import Path

import numpy as np

import kiln

HERE = Path(__file__).resolve().parent
CLASSES = ("T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")


def main() -> None:
    start = time.perf_counter()
    model = kiln.compile(HERE / "fashion_mnist.onnx")
    print(f"Compiled fashion_mnist.onnx in {time.perf_counter() - start:.2f} s\n")

    images = np.load(HERE / "fashion_mnist.npz")["images"]  # One of each class, in order.
    probabilities = model.run({"images": images})["probabilities"]
    print(f"{'label':<12}{'prediction':<12}probability")
    for label, row in zip(CLASSES, probabilities, strict=True):
        print(f"{label:<12}{CLASSES[row.argmax()]:<12}{row.max():>11.1%}")
    print(f"\n{np.sum(probabilities.argmax(axis=1) == np.arange(len(CLASSES)))} of {len(images)} right")

    # The model's batch size is a symbol, so the same code serves one image.
    image = images[:1]
    latency = statistics.median(timeit.repeat(lambda: model(image), number=1, repeat=1000))
    print(f"Latency for one image: {latency * 1e3:.3f} ms (median of 1000 runs)")


if __name__ == "__main__":
    main()
