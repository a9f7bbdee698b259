"""What `kiln inspect` counts."""

import json
import re

import onnx

from tests.support import models
from tests.support.command import succeed

HOSTILE = '</script><img src=x onerror="document.title=`taken`"><!--'


def inspected(*words):
    return json.loads(succeed("inspect", *words, "--json").stdout)


def hostile_model(folder):
    model = onnx.load(
        models.write_onnx(folder, "g (float[n, 2] x) => (float[n, 2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }")
    )
    graph = model.graph
    graph.node[0].name = graph.input[0].type.tensor_type.shape.dim[0].dim_param = HOSTILE
    graph.input[0].name = graph.node[0].input[0] = HOSTILE + "x"
    graph.initializer[0].name = graph.node[0].input[1] = HOSTILE + "w"
    onnx.save(model, path := folder / "<img src=x>.onnx")
    return path


def test_the_example_is_counted():
    report = inspected(models.EXAMPLE)
    graph, (variant,) = report["graph"], report["variants"]
    weights = [
        onnx.numpy_helper.to_array(it) for it in onnx.load(models.EXAMPLE).graph.initializer if it.data_type == 1
    ]
    products = 28 * 28 * 16 * 9 + 14 * 14 * 32 * 16 * 9 + 7 * 7 * 32 * 32 * 9 + 7 * 7 * 32 * 10
    assert (graph["operators"]["conv"], graph["operators"]["max_pool"], graph["depth"]) == (3, 2, 11)
    assert (graph["multiply_accumulates"], graph["multiply_accumulates_formula"]) == (products, f"{products}*batch")
    assert graph["weight_bytes"] == 4 * graph["weight_elements"] == sum(weight.nbytes for weight in weights)
    assert graph["features"] == ["float32", "open sizes"]
    assert variant["peak_bytes"] > variant["weight_bytes"] + variant["arena_bytes"]
    assert inspected(models.EXAMPLE, "--dim", "batch=64")["variants"][0]["arena_bytes"] > 8 * variant["arena_bytes"]
    assert f"multiply-accumulates: {products}, with each open size at 1" in succeed("inspect", models.EXAMPLE).stdout


def test_zeros_branches_and_calls_are_found(tmp_path):
    text = """g (float[3, 2] x, bool c) => (float[3, 2] y, int64[2, ?] at) <float[2, 2] w = {0, -0.0, 0, 1}> {
      y = If<then_branch = a () => (float[3, 2] p) { p = MatMul(x, w) },
             else_branch = b () => (float[3, 2] r) { q = MatMul(x, w) r = MatMul(q, w) }>(c)
      at = NonZero(y)
    }"""
    graph = inspected(models.write_onnx(tmp_path, text), "--target", "reference")["graph"]
    assert (graph["weight_elements"], graph["sparsity"]) == (4, 0.75)
    assert graph["multiply_accumulates"] == 2 * 3 * 2 * 2
    assert {"branches", "sizes that depend on data", "bool"} <= set(graph["features"])
    assert (graph["calls"]["main"]["if.else"], graph["calls"]["if.else"]) == (1, {"matmul": 2})


def test_no_count_is_given_for_an_image_too_small_for_its_window(tmp_path):
    model = models.write_onnx(tmp_path, "g (float[1, 1, h, w] x, float[1, 1, 3, 3] k) => (float y) { y = Conv(x, k) }")
    assert inspected(model)["graph"]["multiply_accumulates"] is None
    assert "multiply-accumulates: unknown; fix the open sizes" in succeed("inspect", model).stdout
    assert inspected(model, "--dim", "h=4", "--dim", "w=5")["graph"]["multiply_accumulates"] == 2 * 3 * 9


def test_an_artifact_has_its_memory_but_no_graph(tmp_path):
    succeed("compile", models.EXAMPLE, "-o", tmp_path / "model.kiln")
    report = inspected(tmp_path / "model.kiln")
    assert report["graph"] is None
    assert report["variants"] == inspected(models.EXAMPLE)["variants"]


def test_the_page_needs_nothing_else_and_names_stay_text(tmp_path):
    succeed("inspect", hostile_model(tmp_path), "--html", page := tmp_path / "page.html")
    assert "<img" not in page.read_text()
    assert not re.search(r"<link|<script[^>]* src|url\(|innerHTML", page.read_text())
    layers = json.loads(re.search(r'id="layers">(.*?)</script>', page.read_text(), re.S)[1])["layers"]
    assert [(it["sources"], it["reads"]) for it in layers] == [([HOSTILE + "x"], []), ([HOSTILE], [0]), (["y"], [1])]
