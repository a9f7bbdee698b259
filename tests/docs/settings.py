"""What each page's examples take for granted: files in the current folder, and Python's names."""

import numpy as np
import onnx

from tests.support import models
from tests.support.command import succeed

COMMON = "import kiln, numpy as np, safetensors.numpy, scipy.sparse\nfrom kiln import ops\n"


def classifier(folder, shape=(3, 224, 224), source="x", result="logits", kind="float"):
    """model.onnx, x.npy and samples.npz. Gives Python's x."""
    text = f"""g ({kind}[batch, {", ".join(map(str, shape))}] {source}) => (float[batch, 2] {result})
      <float[2, 2] "fc.weight" = {{1, 2, 3, 4}}, int64[3] pairs = {{0, -1, 2}}> {{
      real = Cast<to = 1>({source})
      rows = Reshape(real, pairs)
      means = ReduceMean<axes = [1], keepdims = 0>(rows)
      {result} = MatMul(means, "fc.weight")
    }}"""
    models.write_onnx(folder, text)
    np.save(folder / "x.npy", x := np.random.default_rng(0).random((2, *shape), np.float32))
    np.savez(folder / "samples.npz", x=x)
    return "x = np.load('x.npy')\n"


TRAINING = """
def head(x, head, table):
    return {"logits": x @ head["weight"] + table[x.argmax(1)]}
def loss(outputs, batch):
    return ops.softmax_cross_entropy(outputs["logits"], batch["labels"])
graph = kiln.trace(head, kiln.Spec(("n", 3)), {"weight": np.ones((3, 2), np.float32)}, np.ones((4, 2), np.float32))
data = [(np.ones((4, 3), np.float32), np.int64([0, 1, 1, 0]))]
batches = [{"x": x, "labels": labels} for x, labels in data]
"""


def training(folder):
    """Its first example makes a graph of its own."""
    classifier(folder)
    later = "graph, loss = kept\n"
    step = "trainer.save_step('step.kiln', batches[0])\n"
    return [TRAINING + "kept, x = (graph, loss), data[0][0]\n", later, step]


def sharding(folder):
    classifier(folder, (128,), result="y")
    return [TRAINING + "x = np.ones((64, 128), np.float32)\n"]


def state(folder):
    caches = ", ".join(f'int64[1, past] "past.{name}"' for name in ("key", "value"))
    text = f"""g (int64[1, n] ids, int64[1, total] mask, {caches})
      => (int64[1, total] logits, int64[1, ?] "present.key", int64[1, ?] "present.value") {{
      "present.key" = Concat<axis = 1>("past.key", ids)
      "present.value" = Concat<axis = 1>("past.value", ids)
      logits = Mul("present.key", mask)
    }}"""
    decoder = models.write_onnx(folder, text).rename(folder / "decoder.onnx")
    succeed(
        "compile",
        decoder,
        "--state=present.key=past.key",
        "--state=present.value=past.value",
        "-o",
        folder / "gpt2.kiln",
    )
    return ["n, prompt, token = 3, np.int64([[1, 2, 3]]), np.int64([[4]])\n"]


def plugins(folder):
    classifier(folder)
    text = """<ir_version: 8, opset_import: ["" : 17, "com.example" : 1]>
      g (float[3] x) => (float[3] y) { y = com.example.Shift<by = 1.0>(x) }"""
    onnx.save(onnx.parser.parse_model(text), folder / "shift.onnx")
    succeed("compile", folder / "model.onnx", "-o", folder / "model.kiln")
    return []


def plain(folder):
    return [classifier(folder)]


# Each gives the code that goes before the page's first Python examples, one for each.
SETTINGS = {
    "README.md": plain,
    "docs/cli.md": plain,
    "docs/embedding.md": plain,
    "docs/inspecting.md": plain,
    "docs/onnx.md": lambda folder: [classifier(folder, (128,), "input_ids")],
    "docs/onnxruntime.md": plain,
    "docs/plugins.md": plugins,
    "docs/python.md": plain,
    "docs/quantization.md": plain,
    "docs/sharding.md": sharding,
    "docs/state.md": state,
    "docs/tracing.md": plain,
    "docs/training.md": training,
    "docs/tuning.md": plain,
}
