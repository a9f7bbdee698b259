"""Continues a text with GPT-2. The cache of keys and values is state, so it stays inside the model."""

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

import kiln

END_OF_TEXT = 50256
LONGEST_TEXT = 1024  # GPT-2 knows no later position


def compile_decoder(path: Path, threads: int | None = None) -> kiln.Model:
    """The first output is the logits. Each of the others is the next value of a `past` input, in their order."""
    graph = kiln.read(path)
    pasts = [port.name for port in graph.inputs if port.name.startswith("past")]
    presents = [port.name for port in graph.outputs[1:]]
    return kiln.compile(graph, state=dict(zip(presents, pasts, strict=True)), threads=threads)


def generate(model: kiln.Model, prompt: Sequence[int]) -> Iterator[int]:
    """The likeliest token each time. The first run reads the whole prompt, and each later one a single token."""
    model.reset()
    fresh = list(prompt)
    for total in range(len(prompt), LONGEST_TEXT + 1):
        outputs = model.run({"input_ids": np.array([fresh]), "attention_mask": np.ones((1, total), np.int64)})
        fresh = [int(outputs["logits"][0, -1].argmax())]
        if fresh == [END_OF_TEXT]:
            return
        yield fresh[0]


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="GPT-2 in ONNX, with its cache as inputs and outputs")
    parser.add_argument("prompt", nargs="?", default="The kiln had been cooling for two days, and when we opened it")
    parser.add_argument("--tokens", type=int, default=64, help="how many to generate at most")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()

    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()
    prompt = tokenizer.encode(options.prompt).ids or [END_OF_TEXT]
    if len(prompt) > LONGEST_TEXT:
        parser.error(f"the prompt has {len(prompt)} tokens, and GPT-2 takes {LONGEST_TEXT}")
    try:
        model = compile_decoder(options.model, options.threads)
    except kiln.Error as error:
        sys.exit(f"error: {error}")

    print(options.prompt, end="", flush=True)
    stream, times = tokenizer.decode_stream(), [time.perf_counter()]
    for token in islice(generate(model, prompt), max(options.tokens, 0)):
        times.append(time.perf_counter())
        print(stream.step(token) or "", end="", flush=True)
    print()
    if len(times) > 2:
        rate = (len(times) - 2) / (times[-1] - times[1])
        print(f"\n{len(prompt)} tokens of prompt in {times[1] - times[0]:.2f} s, then {rate:.1f} tokens per second")


if __name__ == "__main__":
    main()
