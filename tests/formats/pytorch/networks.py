"""The smallest configurations of some well-known networks. tests/full has more of them."""

import torch
import transformers

from tests.formats.pytorch.exporting import exported, indices, integers

VOCABULARY = 11
TEXT = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 1, "initializer_range": 0.5, "use_cache": False}


def language_model(model, configuration, **fields):
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model(configuration)

        def forward(self, input_ids, attention_mask):
            return self.model(input_ids, attention_mask=attention_mask)

    inputs = indices("batch", "length", below=VOCABULARY), integers("batch", "length", low=0, high=5, dtype=torch.bool)
    sizes = [{"batch": 2, "length": 5}, {"batch": 3, "length": 9}, {"batch": 1, "length": 1}]
    return exported(Network, *inputs, sizes=sizes, **fields)


GPT2 = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=2, n_inner=8, n_positions=16, **TEXT)
LLAMA = transformers.LlamaConfig(
    hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=4, num_key_value_heads=2, **TEXT
)
CASES = {
    "gpt2": language_model(transformers.GPT2LMHeadModel, GPT2),
    "llama_core": language_model(transformers.LlamaForCausalLM, LLAMA, core=True),
}
