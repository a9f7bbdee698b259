"""Small configurations of the networks of transformers, timm and torchvision. test_torch.py runs this."""

import unittest

import timm
import torch
import torchvision
import transformers
from torch.export import Dim
from torch.utils._pytree import tree_leaves

import kiln
from bench.accuracy import tensor_error

TEXT = {"vocab_size": 40, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2, "use_cache": False}
LAYERS = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 4}
SHARED_HEADS = LAYERS | {"num_key_value_heads": 2, "head_dim": 4}
PAIRED = {"d_model": 16} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 8}.items()
}


def tokens(length):
    mask = torch.arange(length) < torch.tensor([[length], [length - 2]])
    return {"input_ids": torch.randint(3, 40, (2, length)), "attention_mask": mask.long()}


def token_pairs(length):
    return tokens(length) | {"decoder_input_ids": torch.randint(3, 40, (2, length + 3))}


def speech(length):
    return {"input_features": torch.randn(2, 8, 20), "decoder_input_ids": torch.randint(3, 40, (2, length))}


def sound(length):
    return {"input_values": torch.randn(2, length * 100)}


def pixels(_):
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


TRANSFORMERS = {
    "bert": (LAYERS | TEXT, tokens),
    "distilbert": ({"dim": 16, "hidden_dim": 8, "n_layers": 1, "n_heads": 2} | TEXT, tokens),
    "deberta-v2": (LAYERS | TEXT | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}, tokens),
    "roberta": (LAYERS | TEXT, tokens),
    "gpt_neox": (LAYERS | TEXT | {"hidden_size": 32}, tokens),
    "bloom": ({"hidden_size": 16, "n_layer": 1, "n_head": 2} | TEXT, tokens),
    "llama": (SHARED_HEADS | TEXT, tokens),
    "gemma2": (SHARED_HEADS | TEXT | {"sliding_window": 4}, tokens),
    "t5": ({"d_model": 16, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2} | TEXT, token_pairs),
    "bart": (PAIRED | TEXT, token_pairs),
    "whisper": (PAIRED | TEXT | {"num_mel_bins": 8, "max_source_positions": 10}, speech),
    "wav2vec2": (LAYERS | {"conv_dim": [8, 8], "conv_stride": [5, 2], "conv_kernel": [10, 3]}, sound),
    "vit": (LAYERS | {"image_size": 32, "patch_size": 8}, pixels),
    "swin": ({"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 3}, pixels),
    "convnextv2": ({"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}, pixels),
    "segformer": ({"hidden_sizes": [8, 8, 10, 16], "depths": [1] * 4}, pixels),
}
IMAGES = {
    "convnext": lambda: timm.create_model("test_convnext"),
    "efficientnet": lambda: timm.create_model("test_efficientnet_gn"),
    "nfnet": lambda: timm.create_model("test_nfnet"),
    "byobnet": lambda: timm.create_model("test_byobnet"),
    "mambaout": lambda: timm.create_model("test_mambaout"),
    "shufflenet": lambda: torchvision.models.ShuffleNetV2([1, 1, 1], [8, 16, 16, 16, 16], 5),
    "swin_v2": lambda: torchvision.models.swin_transformer.SwinTransformer(
        [4, 4], 8, [2], [2], [5, 5], num_classes=5, block=torchvision.models.swin_transformer.SwinTransformerBlockV2
    ),
    "torchvision_vit": lambda: torchvision.models.VisionTransformer(64, 16, 1, 2, 16, 8),
}


def randomized(model):
    """Some weights start as zeros, which would hide the rest."""
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * 0.2
    return model.eval()


class Networks(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.enterContext(torch.no_grad())

    def compare(self, found, expected):
        for array, tensor in zip(found.values(), tree_leaves(expected), strict=True):
            assert array.shape == tensor.shape
            assert tensor_error(array, tensor.numpy()) <= 1

    def check_transformer(self, name):
        settings, draw = TRANSFORMERS[name]
        model = randomized(transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings)))
        shapes = {name: {1: Dim.AUTO} for name in draw(7)}
        compiled = kiln.compile(torch.export.export(model, (), draw(7), dynamic_shapes=shapes))
        for inputs in map(draw, (7, 4, 18)):
            self.compare(compiled.run(inputs), model(**inputs))

    def check_image_network(self, name):
        model, x = randomized(IMAGES[name]()), torch.randn(2, 3, 64, 64)
        self.compare(kiln.compile(torch.export.export(model, (x,))).run({"x": x}), model(x))


for names, check in ((TRANSFORMERS, Networks.check_transformer), (IMAGES, Networks.check_image_network)):
    for name in names:
        setattr(Networks, f"test_{name}", lambda self, name=name, check=check: check(self, name))
