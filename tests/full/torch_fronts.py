"""`kiln.compile` of an exported program, `torch.compile`, and the lines that errors advise. test_torch.py runs this."""

import contextlib
import copy
import tempfile
import textwrap
import unittest
from unittest import mock

import safetensors.torch
import torch
import transformers
from torch import nn
from torch.jit._serialization import save as save_script
from torch.jit._trace import trace
from torch.testing import assert_close

import kiln
from kiln import _dynamo_function


def network():
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(2, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(True),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4, 3),
    )
    return nn.Sequential(*layers).eval()


def images(batch=2):
    return torch.randn(batch, 2, 6, 6)


class Programs(unittest.TestCase):
    def test_a_program_is_read_and_compiled(self):
        model, x = network(), images(5)
        program = torch.export.export(model, (images(),), dynamic_shapes=({0: torch.export.Dim("batch")},))
        assert [port.name for port in kiln.read(program).inputs] == ["input"]
        assert_close(torch.from_numpy(kiln.compile(program)(x)), model(x))
        assert program.example_inputs is not None

    def test_a_module_is_told_to_be_exported(self):
        with self.assertRaisesRegex(kiln.Error, "torch.export.export"):
            kiln.compile(network())

    def follow_advice(self, path, lines):
        with self.assertRaises(kiln.Error) as refusal:
            kiln.read(path)
        advice = [line for line in str(refusal.exception).splitlines() if line.startswith("    ")]
        names = {"torch": torch, "safetensors": safetensors, "model": network(), "example_input": images()}
        exec(textwrap.dedent("\n".join(advice[line] for line in lines)), names)
        assert_close(torch.from_numpy(kiln.compile("model.pt2")(x := images())), network()(x))

    def test_the_advised_lines_convert_other_files(self):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            save_script(trace(network(), images()), "model.pt")
            self.follow_advice("model.pt", [0, 1, 2, 3])
            torch.save(network().state_dict(), "model.pt")
            self.follow_advice("model.pt", [0, 2, 3])
            torch.save(network(), "model.pt")
            self.follow_advice("model.pt", [1, 2, 3])
            safetensors.torch.save_file(network().state_dict(), "model.safetensors")
            self.follow_advice("model.safetensors", [0, 1, 2])


class Backend(unittest.TestCase):
    def setUp(self):
        torch.compiler.reset()
        self.enterContext(torch.no_grad())
        self.compiles = self.enterContext(mock.patch.object(_dynamo_function, "compile", wraps=kiln.compile))

    def compare(self, function, *calls, **options):
        compiled = torch.compile(function, backend="kiln", **options)
        for arguments in calls:
            given, own = copy.deepcopy(arguments), copy.deepcopy(arguments)
            assert_close([compiled(*given), given], [function(*own), own], atol=1e-4, rtol=1e-4)
        return compiled

    def test_weights_are_constants_and_are_not_compared(self):
        with mock.patch.object(torch, "equal", wraps=torch.equal) as comparisons:
            self.compare(network(), *[(images(),)] * 3)
        assert (self.compiles.call_count, comparisons.call_count) == (1, 0)
        assert len(self.compiles.call_args.args[0].graph_signature.user_inputs) == 1

    def test_open_sizes_share_one_compilation(self):
        self.compare(network(), *[(images(batch),) for batch in (3, 5, 9)], dynamic=True)
        assert self.compiles.call_count == 1

    def test_numbers_and_sizes_that_change(self):
        def function(x, k, scale):
            return x[:, : k + 1].reshape(-1) * scale + x.shape[0], x.shape[1] * k

        self.compare(function, *[(torch.randn(n, 7), k, n / 2) for n, k in ((2, 1), (3, 2), (5, 4), (1, 0), (4, 9))])

    def test_weights_that_change_are_noticed(self):
        model = network()
        compiled, shared = torch.compile(model, backend="kiln"), model[0].bias.detach().numpy()
        for change in (
            lambda: None,
            lambda: model[5].weight.mul_(2),
            lambda: model[5].bias.data.add_(1),
            lambda: shared.fill(3),
            lambda: setattr(model[0], "weight", nn.Parameter(-model[0].weight)),
            lambda: model[1].running_var.detach().numpy().fill(4),
            *[lambda: model[5].weight.data.add_(1)] * 4,
        ):
            change()
            assert_close(compiled(x := images()), model(x))
        assert self.compiles.call_count == 7

    def test_a_graph_break_keeps_views_and_writes(self):
        def function(x, y):
            z = (x + 1).t()
            row, column = x[1], z[1:]
            torch._dynamo.graph_break()
            row.add_(y)
            column.mul_(2)
            return z.t().view(-1) * 3, x * 2

        self.compare(function, *[(torch.randn(3, 4), torch.randn(4))] * 2)
        assert self.compiles.call_count == 2

    def test_strides_and_types_are_kept(self):
        x = images().to(memory_format=torch.channels_last)
        compiled = self.compare(lambda x: (x * 2, x.bfloat16() * 2, x > 0), (x,))
        assert compiled(x)[0].stride() == x.stride()

    def test_training_matches_eager(self):
        eager, own = network().train(), network().train()
        compiled = torch.compile(own, backend="kiln")
        for _ in range(4):
            x = images(3)
            for model in (eager, compiled):
                with torch.enable_grad():
                    model(x).square().sum().backward()
                torch.optim.SGD(model.parameters(), 0.05).step()
        assert_close(own.state_dict(), eager.state_dict(), atol=1e-4, rtol=1e-4)

    def test_a_language_model_with_an_open_length(self):
        configuration = transformers.GPT2Config(
            vocab_size=9, bos_token_id=0, eos_token_id=0, n_embd=8, n_layer=1, n_head=2, use_cache=False
        )
        model = transformers.GPT2LMHeadModel(configuration).eval()
        self.compare(lambda ids: model(ids).logits, *[(torch.randint(9, (1, n)),) for n in (4, 6, 11)])
        assert self.compiles.call_count == 2

    def test_gradients_of_attention_and_dropout(self):
        layer = nn.TransformerEncoderLayer(8, 2, 8, dropout=0, batch_first=True)
        x = torch.randn(2, 3, 8, requires_grad=True)
        with torch.enable_grad():
            slopes = [torch.autograd.grad(it(x).sin().sum(), x) for it in (layer, torch.compile(layer, backend="kiln"))]
            dropped = torch.compile(nn.Dropout(), backend="kiln")(x)
            assert_close(torch.autograd.grad(dropped.sum(), x)[0], dropped / x)
        assert_close(*slopes, atol=1e-4, rtol=1e-4)

    def test_inference_mode(self):
        with torch.inference_mode():
            self.compare(network(), (images(),))

    def test_an_unsupported_operator_is_an_error(self):
        with self.assertRaisesRegex(kiln.Error, "linalg_pinv"):
            torch.compile(torch.linalg.pinv, backend="kiln")(torch.eye(3))
