#include "reference/interpreter.h"

#include <numeric>

#include "ops/ops.h"
#include "support/interpreting.h"
#include "support/testing.h"

namespace kiln {
namespace {

const std::string kMatrix = "int32[2, 3] [1, 2, 3, 4, 5, 6]";

/// Each element is its own position.
Tensor counting(DType dtype, const Ints& shape) {
  Ints values(product(to_shape(shape)).value());
  std::iota(values.begin(), values.end(), 0);
  return Tensor::of_integers(dtype, shape, values);
}

TEST(Interpreter, ViewsRenameElements) {
  EXPECT_EQ(applied("transpose(%a) {permutation = [1, 0]}", {kMatrix}), "int32[3, 2] [1, 4, 2, 5, 3, 6]");
  EXPECT_EQ(applied("broadcast(%a) {shape = [1, 2, 2]}", {"int8[2, 1] [1, 2]"}), "int8[1, 2, 2] [1, 1, 2, 2]");
  EXPECT_EQ(applied("slice(%a) {starts = [9], steps = [-3], shape = [3]}", {to_string(counting(DType::kInt16, {10}))}),
            "int16[3] [9, 6, 3]");
  EXPECT_EQ(applied("window(%a) {axes = [0], sizes = [2], strides = [2], dilations = [3]}",
                    {to_string(counting(DType::kInt64, {9}))}),
            "int64[3, 2] [0, 3, 2, 5, 4, 7]");
}

TEST(Interpreter, PadsAndJoins) {
  EXPECT_EQ(applied("pad(%a, %b) {before = [1, 0], after = [0, 1]}", {kMatrix, "int32[] [9]"}),
            "int32[3, 4] [9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9]");
  EXPECT_EQ(applied("pad(%a, %b) {before = [1, 1], after = [0, 0]}", {"int8[0, 1] []", "int8[] [9]"}),
            "int8[1, 2] [9]");
  EXPECT_EQ(applied("concat(%a, %b, %c) {axis = 1}", {kMatrix, "int32[2, 0] []", "int32[2, 1] [7, 8]"}),
            "int32[2, 4] [1, 2, 3, 7, 4, 5, 6, 8]");
}

TEST(Interpreter, PacksAWeightOfManyBlocks) {
  Graph graph;
  const Value scaled = ops::constant(graph, counting(DType::kFloat32, {77, 301})) *
                       ops::constant(graph, counting(DType::kFloat32, {77, 1}));
  const Value padded = ops::pad(ops::transpose(scaled, {1, 0}), ops::scalar_like(scaled, -1), {0, 0}, {0, 3});
  const Tensor packed = evaluate(ops::transpose(ops::reshape(padded, {301, 5, 16}), {1, 0, 2}));
  for (std::int64_t i = 0; i < packed.size(); ++i) {
    const std::int64_t row = i / (301 * 16) * 16 + i % 16;
    ASSERT_EQ(packed.integer_at(i), row < 77 ? (row * 301 + i / 16 % 301) * row : -1) << i;
  }
}

TEST(Interpreter, AReshapeSharesItsBytes) {
  Graph graph;
  const Tensor weight = counting(DType::kFloat32, {2, 3});
  EXPECT_EQ(evaluate(ops::reshape(ops::constant(graph, weight), {3, 2})).bytes().data(), weight.bytes().data());
}

TEST(Interpreter, NeitherABroadcastNorItsCastIsExpanded) {
  Graph graph;
  const Value reversed = ops::slice_axis(ops::constant(graph, counting(DType::kInt8, {3})), 0, 2, 3, -1);
  const Value vast = ops::cast(ops::broadcast_to(reversed, {std::int64_t{1} << 50, 3}), DType::kFloat32);
  EXPECT_EQ(to_string(evaluate(ops::slice_axis(vast, 0, 12345, 1))), "float32[1, 3] [2.0, 1.0, 0.0]");
}

TEST(Interpreter, ReadsWeightsThatAreNotAligned) {
  std::vector<std::byte> bytes(9);
  write_float(DType::kFloat64, &bytes[1], 3);
  Graph graph;
  const Value x = ops::constant(graph, {DType::kFloat64, {1}, std::span(bytes).subspan(1), nullptr});
  EXPECT_EQ(to_string(evaluate(ops::unique(x * x)[0] + ops::unique(x)[0])), "float64[1] [12.0]");
}

TEST(Interpreter, EvaluateRunsOnlyAncestors) {
  Graph graph;
  const Value x = graph.add_input("x", {DType::kInt64, {Dim::symbol("n")}});
  ops::check(graph, 1, {"never"});
  const Value steps = ops::iota(graph, 3);
  EXPECT_EQ(to_string(evaluate(steps * steps + ops::dimension(graph, 5))), "int64[3] [5, 6, 9]");
  EXPECT_THROW(evaluate(-x), InternalError);
}

TEST(Interpreter, Reduces) {
  const auto reduced = [](const char* combiner, const char* axes, const std::string& x) {
    return applied(cat("reduce(%a) {combiner = ", quote(combiner), ", axes = ", axes, "}"), {x});
  };
  EXPECT_EQ(reduced("add", "[0]", kMatrix), "int32[3] [5, 7, 9]");
  EXPECT_EQ(reduced("mul", "[1]", kMatrix), "int32[2] [6, 120]");
  EXPECT_EQ(reduced("xor", "[0, 1]", kMatrix), "int32[] [7]");
  EXPECT_EQ(reduced("and", "[1]", "bool[2, 2] [1, 1, 1, 0]"), "bool[2] [1, 0]");
  EXPECT_EQ(reduced("max", "[1]", "float32[2, 2] [nan, 1, -2, -3]"), "float32[2] [nan, -2.0]");
  EXPECT_EQ(reduced("max", "[0]", "float16[0] []"), "float16[] [-inf]");
  EXPECT_EQ(reduced("min", "[0]", "int8[0] []"), "int8[] [127]");
  EXPECT_EQ(reduced("add", "[0]", "float32[3] [1e10, 1, -1e10]"), "float32[] [1.0]");
}

TEST(Interpreter, Contracts) {
  const auto contracted = [](const char* spec, const std::string& a, const std::string& b, const char* more = "") {
    return applied(cat("contract(%a, %b) {spec = ", quote(spec), more, "}"), {a, b});
  };
  EXPECT_EQ(contracted("mk,nk->mn", kMatrix, kMatrix), "int32[2, 2] [14, 32, 32, 77]");
  EXPECT_EQ(contracted("ii,j->ji", "int32[2, 2] [1, 2, 3, 4]", "int32[2] [1, 10]"), "int32[2, 2] [1, 4, 10, 40]");
  EXPECT_EQ(contracted("ab,->a", kMatrix, "int32[] [2]"), "int32[2] [12, 30]");
  EXPECT_EQ(contracted("mk,kn->mn", "float32[4, 0] []", "float32[0, 4] []"), "float32[4, 4] [0.0]");
  EXPECT_EQ(contracted("k,k->", "uint8[3] [255]", "int8[3] [-128]", ", to = int32"), "int32[] [-97920]");
  EXPECT_EQ(contracted("k,k->", "float32[2] [1.9]", "float32[2] [2.9]", ", to = int32"), "int32[] [4]");
}

TEST(Interpreter, ContractsOverManyBlocks) {
  Graph graph;
  const Value rows = ops::constant(graph, counting(DType::kFloat64, {19, 200}));
  const Value columns = ops::broadcast_to(ops::constant(graph, counting(DType::kFloat64, {131})), {200, 131});
  const Tensor y = evaluate(ops::matmul(rows, columns));
  for (std::int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y.integer_at(i), (i / 131 * 40000 + 19900) * (i % 131)) << i;
}

TEST(Interpreter, NegativeIndicesCountFromTheEnd) {
  EXPECT_EQ(applied("gather(%a, %b)", {kMatrix, "int64[] [-1]"}), "int32[3] [4, 5, 6]");
  EXPECT_EQ(applied("gather(%a, %b, %c)", {kMatrix, "int64[2] [1, -2]", "int64[2] [0, -1]"}), "int32[2] [4, 3]");
  EXPECT_EQ(applied("scatter(%a, %b, %c)", {kMatrix, "int32[3] [0]", "int64[] [-1]"}),
            "int32[2, 3] [1, 2, 3, 0, 0, 0]");
}

TEST(Interpreter, ScatterKeepsTheLastUpdateOrCombinesAll) {
  const std::vector<std::string> operands{"int32[3] [1, 2, 3]", "int32[3] [10, 20, 30]", "int64[3] [0, 2, 0]"};
  EXPECT_EQ(applied("scatter(%a, %b, %c)", operands), "int32[3] [30, 2, 20]");
  EXPECT_EQ(applied(R"(scatter(%a, %b, %c) {combiner = "add"})", operands), "int32[3] [41, 2, 23]");
}

TEST(Interpreter, AnAliasedInputIsLeftAlone) {
  const Graph graph = ops::parse(R"(graph(%t: int8[2], %u: int8[], %i: int64[]) {
    %0 = scatter(%t, %u, %i)
    return next = %0 into %t, old = %t
  })");
  EXPECT_EQ(interpreted(graph, {"int8[2] [1, 2]", "int8[] [7]", "int64[] [1]"}), "int8[2] [1, 7]; int8[2] [1, 2]");
}

TEST(Interpreter, AnIndexOutOfRangeNamesItsNode) {
  EXPECT_TRUE(refused([] { applied(R"(gather(%a, %b) from "embed")", {kMatrix, "int64[] [2]"}); },
                      R"(node "embed": the index 2 is out of range for an axis of 2)"));
  EXPECT_TRUE(refused([] { applied("scatter(%a, %b, %c)", {kMatrix, "int32[3] [0]", "int64[] [-3]"}); },
                      "the index -3 is out of range for an axis of 2"));
}

TEST(Interpreter, SizesComeFromData) {
  const Graph graph = ops::parse(R"(graph(%mask: bool[n], %size: int64[]) {
    %0 = compact(%mask) {defines = [count]}
    bind(%size) {defines = [size]} from "range"
    %1 = iota {extent = count + size}
    return positions = %0, steps = %1
  })");
  EXPECT_EQ(interpreted(graph, {"bool[4] [0, 1, 0, 1]", "int64[] [1]"}), "int64[2] [1, 3]; int64[3] [0, 1, 2]");
  EXPECT_EQ(interpreted(graph, {"bool[0] []", "int64[] [0]"}), "int64[0] []; int64[0] []");
  EXPECT_TRUE(
      refused([&] { interpreted(graph, {"bool[0] []", "int64[] [-2]"}); }, R"(node "range": the size -2 is negative)"));
}

TEST(Interpreter, ACheckInACompositeNamesItsNodeAndSizes) {
  const Graph graph = ops::parse(R"(graph(%a: int8[1, k], %b: int8[2, 1]) {
    %0 = matmul(%a, %b) from "dense"
    return y = %0
  })");
  EXPECT_EQ(interpreted(graph, {"int8[1, 2] [2]", "int8[2, 1] [3]"}), "int8[1, 1] [12]");
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int8[1, 3] [2]", "int8[2, 1] [3]"}); },
                      R"(node "dense": cannot contract [1, 3] with [2, 1])"));
}

TEST(Interpreter, InputsMustSuitTheSignature) {
  const Graph graph = ops::parse("graph(%a: int8[n], %b: int8[n]) { return y = %a }");
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int8[1] [0]"}); }, "expected 2 inputs, not 1"));
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int8[1] [0]", "bool[1] [0]"}); }, "must be int8[n], not bool[1]"));
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int8[1] [0]", "int8[2] [0]"}); },
                      R"(input "b" must have the shape [1], not [2])"));
}

TEST(Interpreter, AnIfRunsOnlyTheBranchThatIsTaken) {
  const Graph graph = ops::parse(R"(graph(%c: bool[], %x: int8[n]) {
    %y: int8[m] = if(%c, %x) {defines = [m],
      then = graph(%x: int8[n]) { %0 = concat(%x, %x) {axis = 0} return %0 },
      else = graph(%x: int8[n]) { check {zero = n - 1, message = "{} is too long", values = [n]} return %x }}
    %m = dimension {value = m}
    return y = %y, m = %m
  })");
  EXPECT_EQ(interpreted(graph, {"bool[] [1]", "int8[2] [1, 2]"}), "int8[4] [1, 2, 1, 2]; int64[] [4]");
  EXPECT_EQ(interpreted(graph, {"bool[] [0]", "int8[1] [1]"}), "int8[1] [1]; int64[] [1]");
  EXPECT_TRUE(refused([&] { interpreted(graph, {"bool[] [0]", "int8[2] [1]"}); }, "2 is too long"));
}

TEST(Interpreter, AWhileGrowsWhatItCarries) {
  const Graph graph = ops::parse(R"(graph(%go: bool[], %x: int64[1], %limit: int64[]) {
    %y = while(%go, %x, %limit) {defines = [n], body = graph(%x: int64[n], %limit: int64[]) {
      %n = dimension {value = n}
      %last = reshape(%n) {shape = [1]}
      %longer = concat(%x, %last) {axis = 0}
      %again = less(%n, %limit)
      return %again, %longer
    }}
    %n = dimension {value = n}
    return y = %y, n = %n
  })");
  EXPECT_EQ(interpreted(graph, {"bool[] [1]", "int64[1] [7]", "int64[] [3]"}), "int64[4] [7, 1, 2, 3]; int64[] [4]");
  EXPECT_EQ(interpreted(graph, {"bool[] [0]", "int64[1] [7]", "int64[] [3]"}), "int64[1] [7]; int64[] [1]");
}

TEST(Interpreter, CallsRoutines) {
  Graph graph;
  for (const Value& result : ops::unique(graph.add_input("x", {DType::kInt16, {4}}))) graph.add_output("", result);
  EXPECT_EQ(interpreted(graph, {"int16[4] [5, -1, 5, 5]"}),
            "int16[2] [-1, 5]; int64[2] [1, 0]; int64[4] [1, 0, 1, 1]; int64[2] [1, 3]");
}

TEST(Interpreter, ARoutineMustGiveTheDeclaredShapes) {
  Graph graph;
  const Type pair{DType::kInt64, {2}};
  ops::external("unique", {graph.add_input("x", pair)}, {pair, pair, pair, pair}, {});
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int64[2] [5]"}); }, "external gave the shape [1], not [2]"));
}

}  // namespace
}  // namespace kiln
