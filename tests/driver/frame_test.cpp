// What the frame of the compiler must carry, beyond the models that it was first made fast for.
#include <sys/mman.h>

#include "ops/registry.h"
#include "support/differential.h"
#include "support/interpreting.h"

namespace kiln {
namespace {

TEST(Frame, AWhileGrowsATensorAndAppendsToASequence) {
  const Graph graph = ops::parse(R"(graph(%x: float32[rows, 3], %limit: int64[], %position: int64[]) {
    %no_data = constant {value = float32[0] []}
    %no_table = constant {value = int64[0, 3] []}
    %rows = dimension {value = rows}
    %start = less(%rows, %limit)
    %grown, %data, %table = while(%start, %x, %no_data, %no_table, %limit) {
      defines = [n, elements, length],
      body = graph(%x: float32[n, 3], %data: float32[elements], %table: int64[length, 3], %limit: int64[]) {
        %sum = reduce(%x) {combiner = "add", axes = [0]}
        %row = reshape(%sum) {shape = [1, 3]}
        %longer = concat(%x, %row) {axis = 0}
        %more_data, %more_table = sequence_append(%data, %table, %longer)
        %rows = dimension {value = n + 1}
        %again = less(%rows, %limit)
        return %again, %longer, %more_data, %more_table
      }}
    %element = sequence_at(%data, %table, %position) {defines = [start, height, width]} from "pick"
    return grown = %grown, element = %element
  })");
  const auto call = [](const std::string& x, int limit, int position) {
    return std::vector{x, cat("int64[] [", limit, "]"), cat("int64[] [", position, "]")};
  };
  const std::string row = "float32[1, 3] [1, 2, 3]";
  ASSERT_EQ(
      interpreted(graph, call(row, 3, 0)),
      "float32[3, 3] [1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 2.0, 4.0, 6.0]; float32[2, 3] [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]");
  // With a limit of 1 the body never runs, so there is no element to pick.
  EXPECT_TRUE(
      matches_interpreter_on(graph, {parse_tensors(call(row, 3, 0)), parse_tensors(call(row, 1, 0)),
                                     parse_tensors(call(row, 9, -2)), parse_tensors(call("float32[0, 3] []", 2, 1))}));
}

TEST(Frame, ACompactFeedsAMatmul) {
  const Graph graph = ops::parse(R"(graph(%keep: bool[n], %x: float32[n, 17], %w: float32[17, 33]) {
    %positions = compact(%keep) {defines = [kept]}
    %rows = gather(%x, %positions)
    %y = matmul(%rows, %w)
    return y = %y
  })");
  Tensors none_kept = random_inputs(graph, {{"n", 5}});
  none_kept[0] = parse_tensors({"bool[5] [0]"})[0];
  ASSERT_EQ(interpret(graph, none_kept)[0].shape(), (Ints{0, 33}));
  EXPECT_TRUE(matches_interpreter_on(graph, {random_inputs(graph, {{"n", 50}}), none_kept,
                                             random_inputs(graph, {{"n", 0}}), random_inputs(graph, {{"n", 7}})}));
}

// A row is 64 KiB, so it is whole pages on any machine.
constexpr std::string_view kCacheUpdate = R"(graph(%table: float32[8, 16384], %rows: float32[n, 16384], %at: int64[n]) {
  %next = scatter(%table, %rows, %at) from "update"
  return next = %next into %table
})";

TEST(Frame, AScatterGoesIntoAnAliasedInput) {
  const Graph graph = ops::parse(kCacheUpdate);
  std::vector<Tensors> calls;
  for (const Tensor& at : parse_tensors({"int64[3] [5, -1, 5]", "int64[0] []", "int64[2] [0, 8]"})) {
    calls.emplace_back(random_inputs(graph, {{"n", at.size()}})).back() = at;
  }
  ASSERT_EQ(interpret(graph, calls[0])[0].float_at(5 * 16384), calls[0][1].float_at(2 * 16384));
  EXPECT_TRUE(matches_interpreter_on(graph, calls));
}

/// Updates one row of a table whose other rows cannot be touched, and exits with 0 if that row is then right.
[[noreturn]] void update_the_only_accessible_row() {
  const Ints table_shape{8, 16384};
  const Ints row_shape{1, 16384};
  const std::size_t row_bytes = row_shape[1] * sizeof(float);
  std::int64_t at = 5;
  std::vector<float> row(row_shape[1], 7);
  auto* table = static_cast<float*>(mmap(nullptr, 8 * row_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(table + at * row.size(), row_bytes, PROT_READ | PROT_WRITE);

  const auto float32 = static_cast<int>(DType::kFloat32);
  const std::vector<abi::Tensor> inputs{{table, table_shape.data(), 2, float32},
                                        {row.data(), row_shape.data(), 2, float32},
                                        {&at, row_shape.data(), 1, static_cast<int>(DType::kInt64)}};
  runtime::Context(compile_and_load(ops::parse(kCacheUpdate)), 1).run(inputs);
  std::_Exit(std::equal(row.begin(), row.end(), table + at * row.size()) ? 0 : 1);
}

TEST(Frame, AScatterIntoAnAliasedInputCopiesNoTable) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(update_the_only_accessible_row(), testing::ExitedWithCode(0), "");
}

TEST(Frame, Int8ContractsIntoInt32) {
  const Graph graph = ops::parse(R"(graph(%a: int8[m, 67], %u: uint8[m, 67], %b: int8[67, 33]) {
    %signed = contract(%a, %b) {spec = "mk,kn->mn", to = int32}
    %mixed = contract(%u, %b) {spec = "mk,kn->mn", to = int32}
    return signed = %signed, mixed = %mixed
  })");
  // Two of these products overflow a 16-bit sum.
  const std::vector<std::string> extremes{"int8[1, 67] [-128]", "uint8[1, 67] [255]", "int8[67, 33] [-128]"};
  ASSERT_EQ(interpreted(graph, extremes), "int32[1, 33] [1097728]; int32[1, 33] [-2186880]");
  EXPECT_TRUE(matches_interpreter_on(graph, {parse_tensors(extremes), random_inputs(graph, {{"m", 13}})}));
}

TEST(Frame, AnExternalCallSitsBetweenKernels) {
  const Graph graph = ops::parse(R"(graph(%x: int32[n]) {
    %sizes = abs(%x)
    %values: int32[count], %first: int64[count], %which: int64[n], %times: int64[count] =
      external(%sizes) {routine = "unique", defines = [count]}
    %wide = cast(%values) {to = int64}
    %totals = mul(%wide, %times)
    return totals = %totals, which = %which
  })");
  ASSERT_EQ(interpreted(graph, {"int32[3] [-5, 2, 5]"}), "int64[2] [2, 10]; int64[3] [1, 0, 1]");
  EXPECT_TRUE(matches_interpreter(graph, {{{"n", 100}}, {{"n", 0}}, {{"n", 1}}}));
}

}  // namespace
}  // namespace kiln
