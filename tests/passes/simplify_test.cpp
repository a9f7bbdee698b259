#include "passes/simplify.h"

#include "ops/registry.h"
#include "passes/expect.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

std::string graph(std::string_view inputs, std::string_view nodes) {
  return cat("graph(", inputs, ") {", nodes, " return y = %y }");
}

testing::AssertionResult becomes(std::string_view inputs, std::string_view before, std::string_view after,
                                 double tolerance = 0) {
  return rewrites(simplify, graph(inputs, before), graph(inputs, after), tolerance);
}

testing::AssertionResult becomes_x(std::string_view inputs, std::string_view nodes) {
  return rewrites(simplify, graph(inputs, nodes), cat("graph(", inputs, ") { return y = %x }"));
}

testing::AssertionResult stays(std::string_view inputs, std::string_view nodes) {
  return leaves(simplify, graph(inputs, nodes));
}

/// Defines %c as one value for each of `n` elements.
std::string uniform(std::string_view dtype, std::string_view value) {
  return cat("%s = constant {value = ", dtype, "[] [", value, "]} %c = broadcast(%s) {shape = [n]} ");
}

TEST(Simplify, DropsViewsThatChangeNothing) {
  EXPECT_TRUE(becomes_x("%x: float32[n, 2]", R"(
    %a = reshape(%x) {shape = [n, 2]}
    %b = transpose(%a) {permutation = [0, 1]}
    %c = broadcast(%b) {shape = [n, 2]}
    %y = slice(%c) {starts = [0, 0], steps = [1, 1], shape = [n, 2]})"));
  EXPECT_TRUE(stays("%x: float32[2, 2]", "%y = transpose(%x) {permutation = [1, 0]}"));
  EXPECT_TRUE(stays("%x: float32[3]", "%y = slice(%x) {starts = [2], steps = [-1], shape = [3]}"));
}

TEST(Simplify, MergesChainsOfViews) {
  EXPECT_TRUE(becomes("%x: float32[n, 6]", R"(
    %a = reshape(%x) {shape = [n, 2, 3]} from "a"
    %y = reshape(%a) {shape = [3*n, 2]} from "b")",
                      R"(%y = reshape(%x) {shape = [3*n, 2]} from "a", "b")"));
  EXPECT_TRUE(becomes("%x: float32[2, 3, 4]", R"(
    %a = transpose(%x) {permutation = [1, 0, 2]}
    %y = transpose(%a) {permutation = [0, 2, 1]})",
                      "%y = transpose(%x) {permutation = [1, 2, 0]}"));
  EXPECT_TRUE(becomes("%x: float32[10]", R"(
    %a = slice(%x) {starts = [9], steps = [-1], shape = [9]}
    %y = slice(%a) {starts = [1], steps = [3], shape = [3]})",
                      "%y = slice(%x) {starts = [8], steps = [-3], shape = [3]}"));
  EXPECT_TRUE(becomes("%x: float32[n]", R"(
    %a = reshape(%x) {shape = [1, n]}
    %b = broadcast(%a) {shape = [2, n]}
    %y = broadcast(%b) {shape = [3, 2, n]})",
                      "%y = broadcast(%x) {shape = [3, 2, n]}"));
}

TEST(Simplify, MergesReshapesRoundATransposeUnlessItSplitsAnAxis) {
  EXPECT_TRUE(becomes("%x: float32[n, 2, 3, 4]", R"(
    %a = reshape(%x) {shape = [2*n, 3, 4]}
    %b = transpose(%a) {permutation = [0, 2, 1]}
    %y = reshape(%b) {shape = [n, 2, 4, 3]})",
                      "%y = transpose(%x) {permutation = [0, 1, 3, 2]}"));
  EXPECT_TRUE(stays("%x: float32[n, 6]", R"(
    %a = reshape(%x) {shape = [n, 2, 3]}
    %b = transpose(%a) {permutation = [0, 2, 1]}
    %y = reshape(%b) {shape = [n, 6]})"));
}

TEST(Simplify, SlicesThePartOfAConcatThatHoldsTheSlice) {
  const auto slice = [](const char* start) {
    return cat("%c = concat(%z, %x) {axis = 0} %y = slice(%c) {starts = [", start, "], steps = [-1], shape = [2]}");
  };
  EXPECT_TRUE(becomes("%x: float32[3], %z: float32[n]", slice("n + 1"),
                      "%y = slice(%x) {starts = [1], steps = [-1], shape = [2]}"));
  EXPECT_TRUE(stays("%x: float32[3], %z: float32[2]", slice("2")));
  EXPECT_TRUE(stays("%x: float32[3], %z: float32[n]", slice("1")));
  for (const char* range : {"starts = [1], steps = [1]", "starts = [n], steps = [-1]"}) {
    EXPECT_TRUE(stays("%x: float32[n], %z: float32[2]",
                      cat("%c = concat(%z, %x) {axis = 0} %y = slice(%c) {", range, ", shape = [n]}")));
  }
}

TEST(Simplify, LeavesViewsThatRestOnACheck) {
  EXPECT_TRUE(stays("%x: float32[6], %z: float32[n]", R"(
    check {zero = n - 6, message = "a", values = []}
    %a = reshape(%x) {shape = [n]}
    check {zero = n - 8, message = "b", values = []}
    %y = reshape(%a) {shape = [8]})"));
  EXPECT_TRUE(stays("%x: float32[4], %z: float32[n]", R"(
    check {zero = n - 4, message = "a", values = []}
    %a = slice(%x) {starts = [0], steps = [1], shape = [n]}
    check {zero = n - 8, message = "b", values = []}
    %y = slice(%a) {starts = [0], steps = [1], shape = [8]})"));
  EXPECT_TRUE(stays("%x: float32[m], %z: float32[n]", R"(
    %a = broadcast(%x) {shape = [n]}
    %y = slice(%a) {starts = [1], steps = [1], shape = [1]})"));
}

TEST(Simplify, LeavesReshapesWhoseAxesCannotBePaired) {
  EXPECT_TRUE(stays("%x: float32[k], %z: float32[m, n]", R"(
    check {zero = k - m, message = "a", values = []}
    %a = reshape(%x) {shape = [m]}
    check {zero = m - n, message = "b", values = []}
    %y = reshape(%a) {shape = [n]})"));
  EXPECT_TRUE(
      stays("%x: float32[n], %z: float32[m]", "%a = broadcast(%x) {shape = [m, n]} %y = reshape(%a) {shape = [m*n]}"));
  EXPECT_TRUE(stays("%x: float32[n]", "%a = broadcast(%x) {shape = [0, n]} %y = reshape(%a) {shape = [n, 0]}"));
  EXPECT_TRUE(stays("%x: float32[0, 6]", R"(
    %a = reshape(%x) {shape = [0, 2, 3]}
    %b = transpose(%a) {permutation = [0, 2, 1]}
    %y = reshape(%b) {shape = [0, 6]})"));
}

TEST(Simplify, LeavesABroadcastThatOnlyARunDecides) {
  EXPECT_TRUE(stays("%x: float32[m], %z: float32[n]",
                    "%a = broadcast(%x) {shape = [2, m]} %y = broadcast(%a) {shape = [2, n]}"));
  EXPECT_TRUE(
      stays("%x: float32[m], %z: float32[n]", "%a = broadcast(%x) {shape = [n]} %y = broadcast(%a) {shape = [2, n]}"));
  EXPECT_TRUE(stays("%x: float32[m], %z: float32[n]", "%a = broadcast(%x) {shape = [2, n]} %y = exp(%a)"));
}

TEST(Simplify, LeavesAWindowOfWhatIsNotUniform) {
  EXPECT_TRUE(stays("%x: float32[4]", R"(
    %a = broadcast(%x) {shape = [2, 4]}
    %y = window(%a) {axes = [1], sizes = [2], strides = [1], dilations = [1]})"));
}

TEST(Simplify, MovesBroadcastsAfterOtherViews) {
  EXPECT_TRUE(becomes("%x: float32[6, 1], %z: float32[n]", R"(
    %a = broadcast(%x) {shape = [n, 6, 4]}
    %b = transpose(%a) {permutation = [0, 2, 1]}
    %c = reshape(%b) {shape = [4*n, 2, 3]}
    %y = slice(%c) {starts = [0, 0, 1], steps = [1, 1, 1], shape = [n, 2, 2]})",
                      R"(
    %a = transpose(%x) {permutation = [1, 0]}
    %b = reshape(%a) {shape = [1, 2, 3]}
    %c = slice(%b) {starts = [0, 0, 1], steps = [1, 1, 1], shape = [1, 2, 2]}
    %y = broadcast(%c) {shape = [n, 2, 2]})"));
  EXPECT_TRUE(stays("%x: float32[3]", "%a = broadcast(%x) {shape = [2, 3]} %y = reshape(%a) {shape = [6]}"));
}

TEST(Simplify, MapsBroadcastsOnTheSmallestShape) {
  EXPECT_TRUE(becomes("%x: float32[3], %s: float32[], %z: float32[n]", R"(
    %a = broadcast(%x) {shape = [n, 3]}
    %one = broadcast(%s) {shape = [3*n]}
    %b = reshape(%one) {shape = [n, 3]}
    %y = less(%a, %b))",
                      R"(
    %b = broadcast(%s) {shape = [3]}
    %small = less(%x, %b)
    %y = broadcast(%small) {shape = [n, 3]})"));
  EXPECT_TRUE(stays("%row: float32[3], %column: float32[2, 1]", R"(
    %a = broadcast(%row) {shape = [2, 3]}
    %b = broadcast(%column) {shape = [2, 3]}
    %y = add(%a, %b))"));
}

TEST(Simplify, MapsBeforeAReshape) {
  EXPECT_TRUE(becomes("%x: float32[n, 6], %s: float32[]", R"(
    %a = reshape(%x) {shape = [n, 2, 3]}
    %b = broadcast(%s) {shape = [n, 2, 3]}
    %c = sub(%b, %a)
    %y = mul(%a, %c))",
                      R"(
    %b = broadcast(%s) {shape = [n, 6]}
    %c = sub(%b, %x)
    %d = mul(%x, %c)
    %y = reshape(%d) {shape = [n, 2, 3]})"));
}

TEST(Simplify, DoesNotMapBeforeDifferentReshapesOrOnShorterRows) {
  EXPECT_TRUE(stays("%x: float32[12], %z: float32[2, 6]", R"(
    %a = reshape(%x) {shape = [4, 3]}
    %b = reshape(%z) {shape = [4, 3]}
    %y = add(%a, %b))"));
  EXPECT_TRUE(stays("%x: float32[2, 6], %z: float32[2, 6]", R"(
    %a = reshape(%x) {shape = [6, 2]}
    %b = transpose(%z) {permutation = [1, 0]}
    %y = add(%a, %b))"));
  EXPECT_TRUE(stays("%x: float32[n, 8, 1]", "%a = reshape(%x) {shape = [n, 8]} %y = exp(%a)"));
}

TEST(Simplify, DropsNeutralOperands) {
  EXPECT_TRUE(becomes_x("%x: float32[n]", uniform("float32", "1.0") + "%a = mul(%c, %x) %y = div(%a, %c)"));
  EXPECT_TRUE(becomes_x("%x: float32[n]", uniform("float32", "0.0") + "%y = sub(%x, %c)"));
  EXPECT_TRUE(becomes_x("%x: float32[n]", uniform("float32", "-0.0") + "%y = add(%x, %c)"));
  EXPECT_TRUE(becomes_x("%x: int32[n]", uniform("int32", "0") + "%y = add(%c, %x)"));
  EXPECT_TRUE(becomes_x("%x: bool[n]", uniform("bool", "1") + "%y = and(%c, %x)"));
  EXPECT_TRUE(becomes_x("%x: int32[n]", uniform("int32", "0") + "%y = or(%x, %c)"));
  EXPECT_TRUE(stays("%x: int32[n]", uniform("int32", "1") + "%y = and(%x, %c)"));
}

TEST(Simplify, HasNoFastMath) {
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "0.0") + "%y = add(%x, %c)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "-0.0") + "%y = sub(%x, %c)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "0.0") + "%y = mul(%x, %c)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "0.0") + "%y = sub(%c, %x)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "1.0") + "%y = div(%c, %x)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "0.5") + "%y = pow(%x, %c)"));
}

TEST(Simplify, KeepsTheBroadcastThatAProductWithOnesDoes) {
  EXPECT_TRUE(becomes("%x: float32[1], %z: float32[n]",
                      uniform("float32", "1.0") + "%a = broadcast(%x) {shape = [n]} %y = mul(%a, %c)",
                      "%y = broadcast(%x) {shape = [n]}"));
}

TEST(Simplify, DividesByMultiplyingOnlyForPowersOfTwo) {
  EXPECT_TRUE(becomes("%x: float32[n]", uniform("float32", "-8.0") + "%y = div(%x, %c)",
                      uniform("float32", "-0.125") + "%y = mul(%x, %c)"));
  for (const char* divisor : {"3.0", "0.0", "inf", "nan", "1.7014118346046923e38"}) {
    EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", divisor) + "%y = div(%x, %c)"));
  }
  EXPECT_TRUE(stays("%x: int32[n]", uniform("int32", "2") + "%y = div(%x, %c)"));
}

TEST(Simplify, DividesByMultiplyingUnderACurveThatHidesTheRounding) {
  EXPECT_TRUE(becomes("%x: float32[n]", uniform("float32", "5.0") + "%q = div(%x, %c) %y = erf(%q)",
                      uniform("float32", "0.2") + "%q = mul(%x, %c) %y = erf(%q)", 1e-6));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "5.0") + "%q = div(%x, %c) %y = exp(%q)"));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "0.0") + "%q = div(%x, %c) %y = erf(%q)"));
}

TEST(Simplify, MultipliesForSquaresAndCubes) {
  EXPECT_TRUE(becomes("%x: float32[n]", uniform("float32", "2.0") + "%y = pow(%x, %c)", "%y = mul(%x, %x)"));
  EXPECT_TRUE(becomes("%x: float32[n]", uniform("float32", "3.0") + "%y = pow(%x, %c)",
                      "%a = mul(%x, %x) %y = mul(%a, %x)", 1e-6));
  EXPECT_TRUE(stays("%x: float32[n]", uniform("float32", "2.0") + "%y = pow(%c, %x)"));
}

TEST(Simplify, CancelsDoubleNegations) {
  EXPECT_TRUE(becomes_x("%x: float32[n]", "%a = neg(%x) %y = neg(%a)"));
  EXPECT_TRUE(becomes_x("%x: bool[n]", "%a = not(%x) %y = not(%a)"));
  EXPECT_TRUE(stays("%x: int32[n]", "%a = not(%x) %y = neg(%a)"));
}

TEST(Simplify, DecidesASelectOnAUniformCondition) {
  EXPECT_TRUE(becomes_x("%x: float32[n], %z: float32[n]", uniform("bool", "1") + "%y = select(%c, %x, %z)"));
  EXPECT_TRUE(becomes_x("%x: float32[n], %z: float32[n]", uniform("bool", "0") + "%y = select(%c, %z, %x)"));
  EXPECT_TRUE(
      stays("%x: float32[2], %z: float32[2]", "%c = constant {value = bool[2] [1, 0]} %y = select(%c, %x, %z)"));
}

TEST(Simplify, SwapsTheSidesOfANegatedSelect) {
  EXPECT_TRUE(becomes("%c: bool[n], %x: float32[n], %z: float32[n]", "%a = not(%c) %y = select(%a, %x, %z)",
                      "%y = select(%c, %z, %x)"));
  EXPECT_TRUE(stays("%c: bool[n], %d: bool[n], %x: bool[n]", "%a = not(%d) %y = select(%c, %a, %x)"));
}

TEST(Simplify, SkipsOnlyLosslessCasts) {
  const auto casts = [](const char* middle, const char* last) {
    return cat("%a = cast(%x) {to = ", middle, "} %y = cast(%a) {to = ", last, "}");
  };
  EXPECT_TRUE(becomes_x("%x: float16[n]", casts("float32", "float16")));
  EXPECT_TRUE(becomes_x("%x: bool[n]", casts("float32", "bool")));
  EXPECT_TRUE(becomes("%x: int32[n]", casts("int64", "float32"), "%y = cast(%x) {to = float32}"));
  EXPECT_TRUE(stays("%x: float32[n]", casts("int32", "bool")));
  EXPECT_TRUE(stays("%x: float32[n]", casts("float16", "float32")));
  EXPECT_TRUE(stays("%x: float16[n]", casts("bfloat16", "float32")));
  EXPECT_TRUE(stays("%x: int32[n]", casts("float32", "int32")));
  EXPECT_TRUE(stays("%x: int8[n]", casts("uint16", "int32")));
  EXPECT_TRUE(stays("%x: int8[n]", casts("float32", "uint8")));
}

TEST(Simplify, SlicesForAScalarIndex) {
  EXPECT_TRUE(becomes("%x: float32[4, n]", "%i = constant {value = int64[] [-1]} %y = gather(%x, %i)", R"(
    %a = slice(%x) {starts = [3, 0], steps = [1, 1], shape = [1, n]}
    %y = reshape(%a) {shape = [n]})"));
}

TEST(Simplify, SlicesForEvenlySpacedIndices) {
  EXPECT_TRUE(becomes("%x: float32[9]", "%i = constant {value = int64[3] [7, 4, 1]} %y = gather(%x, %i)",
                      "%y = slice(%x) {starts = [7], steps = [-3], shape = [3]}"));
  EXPECT_TRUE(becomes("%x: float32[9, 2], %z: float32[n]", R"(
    %all = constant {value = int64[1, 4] [1, 2, 3, 4]}
    %some = slice(%all) {starts = [0, 0], steps = [1, 1], shape = [1, min(n, 4)]}
    %i = broadcast(%some) {shape = [3, min(n, 4)]}
    %y = gather(%x, %i))",
                      R"(
    %a = slice(%x) {starts = [1, 0], steps = [1, 1], shape = [min(n, 4), 2]}
    %y = broadcast(%a) {shape = [3, min(n, 4), 2]})"));
}

TEST(Simplify, ChecksTheRangeOfASliceThatWasAGather) {
  EXPECT_TRUE(becomes("%x: float32[n]", "%i = constant {value = int64[1] [2]} %y = gather(%x, %i)", R"(
    check {zero = min(n - 3, 0), message = "the index 2 is out of range for an axis of {}", values = [n]}
    %y = slice(%x) {starts = [2], steps = [1], shape = [1]})"));
}

TEST(Simplify, NamesTheIndexThatTheGatherWouldHave) {
  for (const char* indices : {"0, 2, 4", "4, 2, 0", "-1, -3, -5", "-5, -3, -1"}) {
    const Graph before = ops::parse(
        graph("%x: float32[n]", cat("%i = constant {value = int64[3] [", indices, "]} %y = gather(%x, %i)")));
    const Graph after = simplify(before);
    EXPECT_TRUE(on_activations(after, Primitive::kGather).empty());
    EXPECT_TRUE(equivalent(before, after));
  }
}

TEST(Simplify, LeavesOtherGathers) {
  for (const char* indices : {"[3] [0, 1, 3]", "[3] [-1, 0, 1]", "[] [4]", "[] [-5]", "[0] []",
                              "[2] [-9223372036854775807, 9223372036854775807]"}) {
    EXPECT_TRUE(stays("%x: float32[4]", cat("%i = constant {value = int64", indices, "} %y = gather(%x, %i)")));
  }
  EXPECT_TRUE(stays("%x: float32[4], %z: float32[n]", "%i = dimension {value = n - 2} %y = gather(%x, %i)"));
  EXPECT_TRUE(stays("%x: float32[m], %z: float32[n]", uniform("int64", "2") + "%y = gather(%x, %c)"));
  EXPECT_TRUE(stays("%x: float32[2, 2]", "%i = constant {value = int64[2] [0, 1]} %y = gather(%x, %i, %i)"));
  for (const char* source : {"[4] [0, 1, 3, 2]} %i = slice(%a) {starts = [1], steps = [1], shape = [3]}",
                             "[2, 2] [0, 1, 2, 3]} %i = slice(%a) {starts = [0, 1], steps = [1, 1], shape = [2, 1]}"}) {
    EXPECT_TRUE(stays("%x: float32[4]", cat("%a = constant {value = int64", source, " %y = gather(%x, %i)")));
  }
}

TEST(Simplify, DropsEmptyPartsOfAConcat) {
  EXPECT_TRUE(becomes_x("%x: float32[n, 2], %e: float32[n, 0]", "%y = concat(%e, %x, %e) {axis = 1}"));
  EXPECT_TRUE(becomes_x("%x: float32[0]", "%y = concat(%x, %x) {axis = 0}"));
  EXPECT_TRUE(stays("%x: float32[0, 2], %z: float32[0, n]", "%y = concat(%x, %z) {axis = 1}"));
}

TEST(Simplify, MergesPadsOnlyWithTheSameFill) {
  const auto pads = [](const char* second) {
    return cat(R"(%f = constant {value = float32[] [0.0]} %a = pad(%x, %f) {before = [1], after = [0]}
                  %g = constant {value = float32[] [)",
               second, "]} %y = pad(%a, %g) {before = [2], after = [3]}");
  };
  EXPECT_TRUE(becomes("%x: float32[n]", pads("0.0"),
                      "%f = constant {value = float32[] [0.0]} %y = pad(%x, %f) {before = [3], after = [3]}"));
  EXPECT_TRUE(stays("%x: float32[n]", pads("-inf")));
  EXPECT_TRUE(stays("%x: float32[n]", pads("-0.0")));
  EXPECT_TRUE(stays("%x: float32[n], %f: float32[], %g: float32[]", R"(
    %a = pad(%x, %f) {before = [1], after = [0]}
    %y = pad(%a, %g) {before = [2], after = [3]})"));
}

}  // namespace
}  // namespace kiln::passes
