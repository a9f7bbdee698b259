"""Writes a model of test_dynamic_models.py: `export_dynamic_models.py NAME PATH`. Needs the `export` group."""

import shutil
import sys
from pathlib import Path

import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download


class WhisperDecoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")

    def forward(self, input_ids, audio):
        hidden = self.model.model.decoder(input_ids, encoder_hidden_states=audio, use_cache=False)[0]
        return self.model.proj_out(hidden)


def whisper_decoder(path):
    program = torch.onnx.export(
        WhisperDecoder().eval(),
        (torch.ones(2, 3, dtype=torch.int64), torch.randn(2, 40, 384)),
        input_names=["input_ids", "audio"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch", 1: "length"}, {0: "batch", 1: "frames"}),
        verbose=False,
    )
    program.save(path, external_data=False)


def piper(path):
    shutil.copyfile(
        hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"), path
    )


def faster_rcnn(path):
    """Untrained, with calibrated batch norms and a classifier whose scores are far enough apart not to tie."""
    network = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None, num_classes=5, box_detections_per_img=20
    )
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
            norm.weight.data.uniform_(0.5, 1.0)
            norm.bias.data.uniform_(-0.1, 0.5)
    with torch.no_grad():
        network.backbone.train()(torch.randn(4, 3, 320, 320))
        network.rpn.head.cls_logits.weight *= 20
        network.roi_heads.box_predictor.cls_score.weight *= 20
    torch.onnx.export(
        network.eval(),
        ([torch.rand(3, 300, 400)],),
        path,
        input_names=["image"],
        output_names=["boxes", "labels", "scores"],
        dynamic_axes={"image": {1: "height", 2: "width"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    name, path = sys.argv[1], Path(sys.argv[2])
    torch.manual_seed(0)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.onnx")
    {"whisper_decoder": whisper_decoder, "piper": piper, "faster_rcnn": faster_rcnn}[name](partial)
    partial.rename(path)
