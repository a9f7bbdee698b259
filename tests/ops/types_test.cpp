#include "ir/printer.h"
#include "ops/ops.h"
#include "ops/registry.h"
#include "support/interpreting.h"
#include "support/testing.h"

namespace kiln {
namespace {

/// The type of one node, whose operands are named from %a on.
std::string inferred(const std::string& node, const std::vector<std::string>& operands) {
  std::vector<std::string> inputs;
  for (const std::string& type : operands) inputs.push_back(cat("%", std::string(1, 'a' + inputs.size()), ": ", type));
  const Graph graph = ops::parse(cat("graph(", join(inputs), ") { %y = ", node, " return y = %y }"));
  return to_string(graph.outputs()[0].value.type());
}

testing::AssertionResult ill_typed(const std::string& node, const std::vector<std::string>& operands,
                                   const std::string& part) {
  return refused([&] { inferred(node, operands); }, part);
}

const std::string kSliding = "strides = [2, 1], dilations = [1, 2], before = [1, 0], after = [1, 0]";

TEST(OpTypes, ShapesStaySymbolic) {
  EXPECT_EQ(inferred("concat(%a, %b, %a) {axis = 1}", {"int8[b, n]", "int8[b, 3]"}), "int8[b, 2*n + 3]");
  EXPECT_EQ(inferred("matmul(%a, %b)", {"float32[b, 1, n, 4]", "float32[3, 4, 5]"}), "float32[b, 3, n, 5]");
  EXPECT_EQ(inferred("matmul(%a, %b) {to = int32}", {"uint8[4]", "int8[b, 4, 5]"}), "int32[b, 5]");
  EXPECT_EQ(inferred("gather(%a, %b)", {"float32[9, 4]", "int64[b, n]"}), "float32[b, n, 4]");
  EXPECT_EQ(inferred("less(%a, %a)", {"float16[n]"}), "bool[n]");
  EXPECT_EQ(inferred("conv(%a, %b) {groups = 2, " + kSliding + "}", {"float32[b, 4, h, 9]", "float32[6, 2, 3, 3]"}),
            "float32[b, 6, div(h + 1, 2), 5]");
}

TEST(OpTypes, MapsRefuseWhatTheyAreNotDefinedOn) {
  EXPECT_TRUE(ill_typed("add(%a, %b)", {"int8[2]", "int16[2]"}, "cannot add int8 and int16"));
  EXPECT_TRUE(ill_typed("add(%a, %b)", {"int8[2]", "int8[1]"}, "have the shapes [2] and [1]"));
  EXPECT_TRUE(ill_typed("add(%a)", {"int8[2]"}, "add takes 2 operands, not 1"));
  EXPECT_TRUE(ill_typed("exp(%a)", {"int8[2]"}, "exp is not defined on int8"));
  EXPECT_TRUE(ill_typed("xor(%a, %a)", {"float32[]"}, "xor is not defined on float32"));
  EXPECT_TRUE(ill_typed("select(%a, %a, %a)", {"int8[]"}, "must be bool"));
  EXPECT_TRUE(ill_typed("bitcast(%a) {to = int16}", {"float32[]"}, "cannot bitcast float32 to int16"));
}

TEST(OpTypes, ViewsStayWithinTheirOperand) {
  EXPECT_TRUE(ill_typed("reshape(%a) {shape = [4]}", {"int8[2, 3]"}, "cannot reshape [2, 3] to [4]"));
  EXPECT_TRUE(ill_typed("reshape(%a) {shape = [-2, -3]}", {"int8[2, 3]"}, "negative extent"));
  EXPECT_TRUE(ill_typed("transpose(%a) {permutation = [0, 0]}", {"int8[2, 3]"}, "is not a permutation"));
  EXPECT_TRUE(ill_typed("broadcast(%a) {shape = [2, 4]}", {"int8[3]"}, "cannot broadcast [3] to [2, 4]"));
  EXPECT_TRUE(ill_typed("slice(%a) {starts = [1], steps = [2], shape = [3]}", {"int8[5]"}, "reaches element 5"));
  EXPECT_TRUE(
      ill_typed("window(%a) {axes = [0], sizes = [2], strides = [0], dilations = [1]}", {"int8[5]"}, "positive"));
  EXPECT_TRUE(ill_typed("pad(%a, %b) {before = [-1], after = [0]}", {"int8[5]", "int8[]"}, "cannot pad by"));
  EXPECT_TRUE(ill_typed("broadcast(%a) {shape = [4294967296, 4294967296]}", {"int8[]"}, "a size overflows"));
}

TEST(OpTypes, ErrorsNameBothShapes) {
  EXPECT_TRUE(
      ill_typed("matmul(%a, %b)", {"float32[b, 384]", "float32[768, 3]"}, "cannot contract [b, 384] with [768, 3]"));
  EXPECT_TRUE(
      ill_typed("concat(%a, %b) {axis = 0}", {"int8[1, 2]", "int8[1, 3]"}, "cannot join int8[1, 2] and int8[1, 3]"));
  EXPECT_TRUE(ill_typed("conv(%a, %b) {groups = 1, " + kSliding + "}", {"float32[1, 4, 9, 9]", "float32[6, 2, 3, 3]"},
                        "cannot convolve [1, 4, 9, 9] with [6, 2, 3, 3] in 1 groups"));
  EXPECT_TRUE(ill_typed("scatter(%a, %a, %b)", {"int8[3, 2]", "int64[1]"}, "must be int8[1, 2], not int8[3, 2]"));
}

TEST(OpTypes, MalformedAttributesAreErrors) {
  EXPECT_TRUE(ill_typed(R"(contract(%a, %a) {spec = "a,a"})", {"int8[2]"}, "is not of the form"));
  EXPECT_TRUE(ill_typed(R"(contract(%a, %a) {spec = "a,a->b"})", {"int8[2]"}, "each letter of the result"));
  EXPECT_TRUE(ill_typed(R"(contract(%a, %a) {spec = "ab,a->"})", {"int8[2]"}, "does not suit"));
  EXPECT_TRUE(ill_typed(R"(reduce(%a) {combiner = "sub", axes = [0]})", {"int8[2]"}, "cannot reduce with sub"));
  EXPECT_TRUE(ill_typed("softmax(%a) {axes = [1]}", {"float32[2]"}, "there is no axis 1"));
  EXPECT_TRUE(ill_typed("softmax(%a) {axes = [0, -1]}", {"float32[2]"}, "an axis is repeated"));
  EXPECT_TRUE(
      ill_typed("max_pool(%a) {sizes = [2, 2], ceil_mode = 0, " + kSliding + "}", {"float32[2]"}, "does not suit"));
  EXPECT_TRUE(ill_typed("gather(%a, %b, %b)", {"int8[2]", "int64[]"}, "cannot index [2] along 2 axes"));
}

TEST(OpTypes, ALoopKeepsTheTypesThatItCarries) {
  const auto loop = [](const char* defines, const char* extent) {
    return cat("while(%a, %b, %a) {defines = ", defines, ", body = graph(%x: int8[", extent,
               "], %c: bool[]) { %0 = concat(%x, %x) {axis = 0} return %c, %0 }}");
  };
  EXPECT_EQ(inferred(loop("[n]", "n"), {"bool[]", "int8[2]"}), "int8[n]");
  EXPECT_TRUE(ill_typed(loop("[]", "2"), {"bool[]", "int8[2]"}, "while expects int8[2], not int8[4]"));
  EXPECT_TRUE(ill_typed(loop("[n]", "n"), {"bool[1]", "int8[2]"}, "must be a scalar of bool"));
  EXPECT_TRUE(ill_typed("while(%a) {body = graph() { return }}", {"bool[]"}, "a region of this while must have"));
}

TEST(OpTypes, AnIfDefinesTheExtentsOnWhichItsBranchesDiffer) {
  Graph graph;
  const auto branch = [&](const Shape& shape) {
    Graph region = graph.sibling();
    region.add_output("", ops::full(region, {DType::kInt8, shape}, 0));
    return std::make_shared<const Graph>(std::move(region));
  };
  const Value condition = graph.add_input("c", {DType::kBool, {}});
  const Value y = ops::if_else(condition, {}, branch({2, 3}), branch({2, 4}))[0];
  EXPECT_TRUE((y.shape() == Shape{2, y->defined_symbols().at(0)}));
  EXPECT_TRUE(refused([&] { ops::if_else(condition, {}, branch({2}), branch({2, 4})); }, "if expects int8[2]"));
}

TEST(OpTypes, WhatCannotBeProvedIsCheckedAtRunTime) {
  Graph graph;
  const Value a = graph.add_input("a", {DType::kInt8, {Dim::symbol("n")}});
  const Value b = graph.add_input("b", {DType::kInt8, {Dim::symbol("m")}});
  graph.add_output("y", a + b);
  EXPECT_EQ(interpreted(graph, {"int8[2] [1, 2]", "int8[2] [10, 20]"}), "int8[2] [11, 22]");
  EXPECT_EQ(interpreted(graph, {"int8[1] [1]", "int8[2] [10, 20]"}), "int8[2] [11, 21]");
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int8[3] [1]", "int8[2] [1]"}); }, "cannot broadcast [2] to [3]"));
}

TEST(OpTypes, ACheckSaysItsMessageAndNoMore) {
  Graph graph;
  ops::check(graph, Dim::symbol("n"), {"there are ", Dim::symbol("n"), " left"});
  EXPECT_EQ(ops::Message::of(*graph.nodes()[0]).format([](const Dim&) { return "7"; }), "there are 7 left");
}

TEST(OpTypes, WhatCanBeProvedIsNotChecked) {
  Graph graph;
  const Dim n = Dim::symbol("n");
  const Value x = graph.add_input("x", {DType::kInt8, {n, 6}});
  ops::concat({ops::reshape(x + 1, {n * 2, 3}), ops::reshape(x, {n * 2, 3})}, 1);
  EXPECT_EQ(to_string(graph).find("check"), std::string::npos);
}

}  // namespace
}  // namespace kiln
