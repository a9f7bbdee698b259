#include "verify/blame.h"

#include <gmock/gmock.h>

#include <fstream>

#include "cli/verify.h"
#include "ir/uses.h"
#include "ops/registry.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "support/testing.h"

namespace kiln::verification {
namespace {

constexpr const char* kChain = R"(graph(%x: float32[4]) {
  %a = abs(%x) from "first"
  %b = tanh(%a) from "second"
  %c = neg(%b) from "third"
  %d = exp(%c) from "fourth"
  %e = add(%d, %a) from "fifth"
  return y = %e
})";

const Tensors kInputs{Tensor::of_floats(DType::kFloat32, {4}, std::vector{-1.0, 0.5, 1.0, 2.0})};

Graph drop_negations(const Graph& graph) {
  return passes::rewrite(graph, drop_negations, [](passes::Rewriter& rewriter, const Node& node) {
    return node.is(Function::kNeg) ? rewriter.operands(node) : rewriter.copy(node).results();
  });
}

/// Like most rewrites of two nodes, it does not fire if the value between them is an output.
Graph drop_exp_of_private_value(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  return passes::rewrite(graph, drop_exp_of_private_value, [&](passes::Rewriter& rewriter, const Node& node) {
    const bool fires = node.is(Function::kExp) && uses[node.operands[0]->id] == 1;
    return fires ? rewriter.operands(node) : rewriter.copy(node).results();
  });
}

Pipeline with_faulty_pass(Graph (*run)(const Graph&), std::size_t position) {
  Pipeline pipeline = pipeline_without({});
  pipeline.passes.insert(pipeline.passes.begin() + position, {"faulty", run});
  return pipeline;
}

Engine compile_through(const Graph& graph, const Pipeline& pipeline) {
  return compile_engine(graph, {.pipeline = pipeline}, 1);
}

std::string blamed(const Pipeline& pipeline, const Compiler& compile = compile_through) {
  const std::optional<Blame> found = blame(ops::parse(kChain), kInputs, pipeline, compile);
  return found ? cat(found->node, " in ", found->pass.value_or("lowering")) : "nothing";
}

TEST(Blame, FindsNothingInRightCode) { EXPECT_EQ(blamed(pipeline_without({})), "nothing"); }

TEST(Blame, NamesTheFirstWrongNodeAndTheFaultyPassWhereverItRuns) {
  for (const std::size_t position : {std::size_t{0}, std::size_t{5}, pipeline_without({}).passes.size()}) {
    EXPECT_EQ(blamed(with_faulty_pass(drop_negations, position)), "third in faulty");
  }
}

TEST(Blame, FindsAFaultThatExposingEveryValueWouldHide) {
  EXPECT_EQ(blamed(with_faulty_pass(drop_exp_of_private_value, 3)), "fourth in faulty");
}

TEST(Blame, TellsFusionFromTheRestOfLowering) {
  const Compiler always = [](const Graph& graph, const Pipeline& pipeline) {
    return compile_through(drop_negations(graph), pipeline);
  };
  const Compiler when_fusing = [&](const Graph& graph, const Pipeline& pipeline) {
    return pipeline.fusion ? always(graph, pipeline) : compile_through(graph, pipeline);
  };
  EXPECT_EQ(blamed(pipeline_without({}), always), "third in lowering");
  EXPECT_EQ(blamed(pipeline_without({}), when_fusing), "third in fusion");
}

TEST(Blame, ReachesTheReportsOfTheCommand) {
  const TemporaryFolder folder;
  std::ofstream(folder / "chain.kir") << kChain;
  const cli::Verification report =
      cli::verify_model({cli::Command::kVerify, folder / "chain.kir"}, with_faulty_pass(drop_negations, 2));
  EXPECT_FALSE(report.matches());
  EXPECT_THAT(to_text(report),
              testing::EndsWith("the first node that differs is \"third\"\nthe fault is in the pass \"faulty\"\n"));
  EXPECT_THAT(to_json(report), testing::ContainsRegex(R"("stage": "pass",\s*"node": "third",\s*"pass": "faulty")"));
}

}  // namespace
}  // namespace kiln::verification
