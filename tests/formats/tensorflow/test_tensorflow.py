"""What the saved cases cannot show of TensorFlow's models: damage, state, and the code that loops become."""

import random
import re
import shutil

import numpy as np
import pytest

import kiln
from tests.formats.case import Case


@pytest.fixture
def cases(saved):
    return saved("tensorflow-graphs")


@pytest.mark.parametrize(
    ("case", "file"),
    [
        ("text", "graph"),
        ("constants", "model.pb"),
        ("v1_nested_loops", "model.pb"),
        ("v1_chain_of_cases", "model.pb"),
        ("v1_ragged_array", "model.pb"),
        ("v2_list_operations", "model.pb"),
        ("saved_state_in_regions", "model/saved_model.pb"),
        ("saved_version_1", "model/saved_model.pb"),
        ("saved_version_1", "model/variables/variables.index"),
    ],
)
def test_a_damaged_file_is_read_or_refused(cases, tmp_path, case, file):
    folder = shutil.copytree(cases / case, tmp_path / case)
    intact, chance, refused = (folder / file).read_bytes(), random.Random(0), 0
    for trial in range(120):
        damaged = bytearray(intact[: chance.randrange(len(intact))] if trial % 4 == 0 else intact)
        for _ in range(trial % 4):
            damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        (folder / file).write_bytes(damaged)
        try:
            kiln.read(folder / Case.load(folder).model)
        except kiln.Error:
            refused += 1
    assert refused >= 20


def test_a_reset_brings_back_the_saved_values(cases):
    model = kiln.compile(cases / "saved_state" / "model")
    (inputs, first), *_ = Case.load(cases / "saved_state").runs
    assert [port.name for port in model.inputs] == ["x"]
    assert [model.run(inputs)["calls"] for _ in range(2)] == [1, 2]
    model.reset()
    np.testing.assert_array_equal(model.run(inputs)["before"], first["before"])


def test_a_placeholder_whose_default_is_zero_can_be_state(cases):
    graph = kiln.read(cases / "defaults" / "graph", outputs=["next_zeros", "x_zeros"])
    model = kiln.compile(graph, state={"next_zeros": "zeros"})
    assert [port.name for port in model.inputs] == ["x_zeros"]
    with pytest.raises(kiln.Error, match="its default is not zero"):
        kiln.compile(cases / "defaults" / "graph", state={"next_ones": "ones"})


@pytest.mark.parametrize(
    ("case", "model"),
    [("keras_3_bidirectional", "model"), ("keras_2_bidirectional", "model"), ("v1_recurrent", "model.pb")],
)
def test_a_recurrent_loop_has_one_product_and_writes_in_place(cases, tmp_path, case, model):
    kiln.compile(cases / case / model, dump=tmp_path)
    text = next(tmp_path.glob("*hoist_products.kir")).read_text()
    loops = re.findall(r"= while\(.*?\n  }, defines = \[(.*?)\]", text, re.DOTALL)
    assert loops == ["", ""], "nothing that a loop carries changes its size"
    for body in re.findall(r"= while\(.*?\n  }", text, re.DOTALL):
        assert (body.count("= contract("), body.count("= scatter(")) == (1, 1)


def test_a_list_that_is_stacked_is_one_tensor_even_if_sizes_cannot_be_proved_equal(cases, tmp_path):
    kiln.compile(cases / "v2_two_batches" / "model.pb", dump=tmp_path)
    (body,) = re.findall(r"= while\(.*?\n  }", next(tmp_path.glob("*imported.kir")).read_text(), re.DOTALL)
    assert (body.count("= concat("), body.count("= scatter(")) == (0, 1)


def test_a_function_that_is_an_operator_in_another_has_its_results_told_apart(tmp_path):
    real = "type: DT_FLOAT"
    (tmp_path / "graph.pbtxt").write_text(f"""
        node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ {real} }} }}
                attr {{ key: "shape" value {{ shape {{ dim {{ size: 2 }} }} }} }} }}
        node {{ name: "y" op: "Second" input: "x" }}
        library {{
          function {{
            signature {{ name: "Both" input_arg {{ name: "a" {real} }}
                         output_arg {{ name: "same" {real} }} output_arg {{ name: "negated" {real} }} }}
            node_def {{ name: "minus" op: "Neg" input: "a" }}
            ret {{ key: "same" value: "a" }} ret {{ key: "negated" value: "minus:y:0" }}
          }}
          function {{
            signature {{ name: "Second" input_arg {{ name: "a" {real} }} output_arg {{ name: "b" {real} }} }}
            node_def {{ name: "both" op: "Both" input: "a" }}
            ret {{ key: "b" value: "both:negated:0" }}
          }}
        }}""")
    np.testing.assert_array_equal(kiln.compile(tmp_path / "graph.pbtxt")(np.float32([1, 2])), [-1, -2])
