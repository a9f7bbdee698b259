"""examples/generate.py gives the tokens that ONNX Runtime does when its cache is passed round by hand."""

from itertools import islice

import numpy as np
from onnxruntime import InferenceSession

from bench import suite
from examples.generate import compile_decoder, generate

PATH = suite.find("gpt2_step").symbolic_path
PROMPTS = [[464, 6193, 287, 262, 12269, 318], [7454]]
# Enough for the cache to outgrow its first capacity.
TOKENS = 48


def generate_by_hand(session, prompt):
    pasts = [port.name for port in session.get_inputs()[2:]]
    cache, text, fresh = [np.zeros((1, 12, 0, 64), np.float32)] * len(pasts), list(prompt), prompt
    while True:
        inputs = {"input_ids": np.array([fresh]), "attention_mask": np.ones((1, len(text)), np.int64)}
        logits, *cache = session.run(None, inputs | dict(zip(pasts, cache, strict=True)))
        fresh = [int(logits[0, -1].argmax())]
        text += fresh
        yield fresh[0]


def test_gpt2_generates_what_onnxruntime_does():
    model, session = compile_decoder(PATH), InferenceSession(PATH)
    for prompt in PROMPTS:
        tokens = list(islice(generate(model, prompt), TOKENS))
        assert tokens == list(islice(generate_by_hand(session, prompt), TOKENS))
        assert len(set(tokens)) > 5
