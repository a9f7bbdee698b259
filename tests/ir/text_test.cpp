#include "ir/printer.h"
#include "ops/registry.h"
#include "support/interpreting.h"
#include "support/random_graph.h"
#include "support/testing.h"

namespace kiln {
namespace {

void expect_round_trip(const std::string& text) { EXPECT_EQ(to_string(ops::parse(text)), text); }

testing::AssertionResult rejected(const std::string& text, const std::string& part) {
  return refused([&] { ops::parse(text); }, part);
}

TEST(IrText, RoundTripsEveryKindOfAttribute) {
  expect_round_trip(R"(graph(%x: float32[batch, 2], %c: bool[]) {
  %0: float32[2, 2] = constant {value = float32[2, 2] [0.1, -inf, nan, 1e-30]}
  %1: float32[batch, 2] = contract(%x, %0) {spec = "mk,kn->mn"} from "a", "b"
  %2: float32[batch, 2] = standardize(%1) {axes = [-1], epsilon = 1e-05}
  %3: int8[batch, 2] = cast(%2) {to = int8}
  check {message = "{}", values = [-batch + div(batch + 1, 2)], zero = min(batch - 3, 0)}
  %4: int64[n] = if(%c) {defines = [n], else = graph() {
    %0: int64[3] = constant {value = int64[3] [-9223372036854775808]}
    return %0
  }, then = graph() {
    %0: int64[2*batch*batch] = iota {extent = 2*batch*batch}
    return %0
  }}
  return y = %3, z = %4, next = %1 into %x
}
)");
}

TEST(IrText, RandomGraphsRoundTrip) {
  for (const std::uint64_t seed : seeds(100)) {
    const std::string text = to_string(random_graph(seed).graph);
    if (text.find("[...]") == std::string::npos) expect_round_trip(text);
  }
}

TEST(IrText, NamesFromAModelStayText) {
  expect_round_trip(R"(graph(%"a b": int8[$"max", $"x\"y"], %"0": int8[$"1st"]) {
  %0: int8[$"1st"] = neg(%"0") from "line\x0abreak \\ # }"
  return "y = z" = %0, return = %"a b"
}
)");
}

TEST(IrText, TheExtremesOfADimensionRoundTrip) {
  expect_round_trip(R"(graph(%x: int8[n]) {
  %0: int64[] = dimension {value = -9223372036854775808}
  %1: int64[] = dimension {value = n - 9223372036854775808}
  %2: int64[] = dimension {value = 9223372036854775807}
  return a = %0, b = %1, c = %2
}
)");
}

TEST(IrText, TypesAreInferredAndValuesNumbered) {
  EXPECT_EQ(to_string(ops::parse("graph(%x: int8[2]) { # a comment\n %twice = add(%x, %x) return y = %twice }")),
            "graph(%x: int8[2]) {\n  %0: int8[2] = add(%x, %x)\n  return y = %0\n}\n");
}

TEST(IrText, ErrorsNameTheLineAndTheCause) {
  EXPECT_TRUE(rejected("graph() {\n\n %0 = frobnicate return }", R"(line 3: there is no op "frobnicate")"));
  EXPECT_TRUE(rejected("graph() { return y = %x }", R"(the value "x" is not defined)"));
  EXPECT_TRUE(rejected("graph(%x: int8[]) { %x = neg(%x) return }", "is defined twice"));
  EXPECT_TRUE(rejected("graph(%x: int9[]) { return }", "expected an element type"));
  EXPECT_TRUE(rejected("graph(%x: int8[]) { %0: bool[] = neg(%x) return }", "neg gives [int8[]], not [bool[]]"));
  EXPECT_TRUE(rejected("graph(%x: int8[]) { %0, %1 = neg(%x) return }", "neg has 1 results, not 2"));
  EXPECT_TRUE(rejected("graph() { %0 = iota return }", "the attribute extent is missing"));
  EXPECT_TRUE(rejected("graph() { %0 = iota {extent = 1.5} return }", "the attribute extent must be an integer"));
  EXPECT_TRUE(rejected("graph() { %0 = constant {value = int8[3] [1, 2]} return }", "takes 3 bytes, but there are 2"));
  EXPECT_TRUE(rejected("graph() { return } more", "expected the end"));
  EXPECT_TRUE(rejected("graph(%x: int8[99999999999999999999]) { return }", "expected a number"));
}

TEST(IrText, EveryTruncationIsAnError) {
  const std::string text = R"(graph(%x: int8[n]) { %0 = iota {extent = div(n, 2)} from "a\x0a" return y = %0 })";
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_TRUE(rejected(text.substr(0, size), "line 1: ")) << size;
}

TEST(IrText, DeepNestingIsAnErrorNotACrash) {
  std::string text = "graph(%x: int8[";
  for (int i = 0; i < 100000; ++i) text += "min(";
  EXPECT_TRUE(rejected(text, "nested too deeply"));
}

TEST(IrVerifier, ASymbolIsDefinedOnceAndBeforeItsUses) {
  EXPECT_TRUE(rejected("graph(%x: int64[]) { %0 = iota {extent = n} bind(%x) {defines = [n]} return }",
                       R"(node 1 (iota): the symbol "n" is not defined)"));
  EXPECT_TRUE(rejected("graph(%x: bool[n]) { %0 = compact(%x) {defines = [n]} return }", "not a new symbol"));
  EXPECT_TRUE(rejected("graph(%x: int64[]) { bind(%x) {defines = [3]} return }", "not a new symbol"));
  EXPECT_TRUE(rejected("graph(%x: bool[2*n]) { return }", "is not a size or a symbol"));
}

TEST(IrVerifier, ASymbolDoesNotLeaveItsRegion) {
  EXPECT_TRUE(rejected(R"(graph(%c: bool[], %x: int64[]) {
    if(%c, %x) {then = graph(%x: int64[]) { bind(%x) {defines = [n]} return }, else = graph(%x: int64[]) { return }}
    %0 = iota {extent = n}
    return
  })",
                       R"(the symbol "n" is not defined)"));
}

TEST(IrVerifier, ChecksTheSignature) {
  EXPECT_TRUE(rejected("graph(%x: int8[]) { return y = %x, y = %x }", R"(two outputs named "y")"));
  EXPECT_TRUE(rejected("graph(%x: int8[]) { return a = %x into %x, b = %x into %x }", "two outputs go into"));
  EXPECT_TRUE(rejected("graph(%x: int8[], %z: int8[1]) { return y = %x into %z }", "cannot go into the input"));
  EXPECT_TRUE(rejected("graph(%x: int8[]) { %0 = neg(%x) return y = %x into %0 }", "can only go into an input"));
}

TEST(IrTensor, PrintsWhatReadsBackAsTheSameBits) {
  for (const char* text : {"float16[3] [0.099975586, 65504.0, -0.0]", "bfloat16[2] [0.100097656, inf]",
                           "bool[2] [0, 1]", "float64[2] [0.1, 5e-324]", "uint32[0, 2] []", "int16[2, 2] [-7]"}) {
    EXPECT_EQ(to_string(parse_tensors({text})[0]), text);
  }
}

TEST(IrGraph, FreshSymbolsClashWithNothingInSiblings) {
  Graph graph = ops::parse("graph(%x: int8[n_2, n_3]) { return }");
  const Dim first = graph.sibling().fresh_symbol("n");
  EXPECT_EQ(cat(first, " ", graph.fresh_symbol("n")), "n_4 n_5");
}

}  // namespace
}  // namespace kiln
