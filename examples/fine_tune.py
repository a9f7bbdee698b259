"""Fine-tunes MiniLM, read from ONNX, to classify sentences."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import kiln
from kiln import Tensor, ops

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST = 128
BATCH = 8
HELD_OUT = 5  # one line in so many

Arrays = dict[str, NDArray[Any]]


def with_head(encoder: kiln.Graph, classes: int) -> kiln.Graph:
    """The encoder's weights keep their names in the graph that calls it."""

    def classify(input_ids: Tensor, attention_mask: Tensor, head: dict[str, Tensor]) -> dict[str, Tensor]:
        states = encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=ops.zeros_like(input_ids))
        mask = attention_mask[:, :, None].astype("float32")
        return {"logits": ops.linear(ops.dropout((states * mask).sum(1) / mask.sum(1), 0.1), **head)}

    width = int(encoder.outputs[0].shape[-1])
    head = {
        "weight": np.random.default_rng(0).standard_normal((classes, width), np.float32) / width**0.5,
        "bias": np.zeros(classes, np.float32),
    }
    tokens = kiln.Spec(("batch", "length"), "int64")
    return kiln.trace(classify, tokens, tokens, head)


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    return ops.softmax_cross_entropy(outputs["logits"], batch["labels"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sample = Path(__file__).with_name("tickets.tsv")
    parser.add_argument("data", type=Path, nargs="?", default=sample, help="lines of a label, a tab and a sentence")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--save", type=Path, help="where to write the artifact")
    arguments = parser.parse_args()
    names, sentences = zip(*(line.split("\t") for line in arguments.data.read_text().splitlines()), strict=True)
    classes, labels = np.unique(names, return_inverse=True)

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()

    def encoded(lines: NDArray[Any]) -> Arrays:
        rows = [tokenizer.encode(sentences[line]).ids[:LONGEST] for line in lines]
        ids = np.array([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])
        ids = ids[:, ids.any(0)]
        return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)}

    graph = with_head(kiln.read(hf_hub_download(REPOSITORY, "onnx/model.onnx")), len(classes))
    trainer = kiln.Trainer(graph, loss, kiln.optim.AdamW(1e-4))
    is_held_out = np.arange(len(labels)) % HELD_OUT == 0
    for epoch in range(arguments.epochs):
        order = np.random.default_rng(epoch).permutation(np.flatnonzero(~is_held_out))
        batches = np.split(order, range(BATCH, len(order), BATCH))
        losses = trainer.fit(encoded(lines) | {"labels": labels[lines]} for lines in batches)
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)

    model = kiln.compile(trainer.graph)
    if arguments.save:
        model.save(arguments.save)
    guesses = model.run(encoded(np.flatnonzero(is_held_out)))["logits"].argmax(1)
    print(f"held out: {np.sum(guesses == labels[is_held_out])} of {len(guesses)} right")


if __name__ == "__main__":
    main()
