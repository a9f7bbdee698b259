// On PoCL, whose memory is the CPU's, so that guard pages work. KILN_SEEDS=0-2000 tries more graphs.
#include "ops/ops.h"
#include "support/random_graph.h"

namespace kiln {
namespace {

const std::vector<std::uint64_t> kSeeds = seeds(12);

class RandomGraphOnOpenCl : public testing::TestWithParam<std::uint64_t> {};

TEST_P(RandomGraphOnOpenCl, MatchesTheInterpreter) {
  const auto [graph, calls] = random_graph(GetParam());
  const CompileOptions options{pipeline_without({}, find_target("opencl")), GetParam() % 4 != 0};
  EXPECT_TRUE(matches_interpreter_with(options, graph, calls)) << "KILN_SEEDS=" << GetParam();
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGraphOnOpenCl, testing::ValuesIn(kSeeds), testing::PrintToStringParamName());

/// The warps' products are emulated, with the lanes that PTX gives them.
TEST(TensorCores, HaveARightSchedule) {
  Target target = find_target("opencl");
  target.gpu = {.api = Gpu::Api::kOpenCl, .has_tensor_cores = true, .allows_tf32 = true};
  const std::vector<std::tuple<DType, int, int>> cases{
      {DType::kFloat16, 13, 70}, {DType::kBfloat16, 70, 9}, {DType::kFloat32, 33, 31}, {DType::kFloat16, 700, 770}};
  for (const auto& [dtype, rows, columns] : cases) {
    Graph graph;
    // Small integers, whose products are exact in any of the types.
    const auto operand = [&](const char* name, const Shape& shape) {
      return ops::map(Function::kRound, {graph.add_input(name, {dtype, shape})});
    };
    const Value left = operand("a", {rows, 37});
    graph.add_output("y", ops::matmul(left, operand("b", {37, columns})));
    const CompileOptions options{pipeline_without({}, target), true};
    EXPECT_EQ(compile(graph, options).variants[0].code.kernels.back().strategy, "tensor cores");
    EXPECT_TRUE(matches_interpreter_with(options, graph, {random_inputs(graph)}));
  }
}

}  // namespace
}  // namespace kiln
