#include <gtest/gtest.h>

#include <cmath>

#include "ops/ops.h"
#include "shard/pricing.h"
#include "shard/solver.h"
#include "support/random.h"
#include "support/testing.h"

namespace kiln::shard {
namespace {

/// What every choice costs.
std::vector<Cost> enumerate(const Problem& problem) {
  std::vector<Cost> costs;
  for (Choice choice(problem.domains.size());;) {
    costs.push_back(problem.cost(choice));
    std::size_t i = 0;
    for (; i < choice.size() && ++choice[i] == problem.domains[i]; ++i) choice[i] = 0;
    if (i == choice.size()) return costs;
  }
}

double least_seconds(const std::vector<Cost>& costs, double cap) {
  double least = INFINITY;
  for (const Cost& cost : costs) least = cost.bytes <= cap ? std::min(least, cost.seconds) : least;
  return least;
}

/// None, the least that anything fits in, and two between.
std::vector<double> caps_for(const std::vector<Cost>& costs) {
  const auto [least, most] = std::ranges::minmax(costs, {}, &Cost::bytes);
  return {INFINITY, least.bytes, 0.9 * least.bytes + 0.1 * most.bytes, 0.7 * least.bytes + 0.3 * most.bytes};
}

Problem random_problem(Random& random) {
  Problem problem{.moments = 4};
  for (int i = random.between(2, 7); i > 0; --i) problem.domains.push_back(random.between(1, 4));
  for (int i = random.between(1, 16); i > 0; --i) {
    const auto variable = [&] { return static_cast<int>(random.between(0, std::ssize(problem.domains) - 1)); };
    Term term{{variable()}};
    if (const int other = variable(); other != term.variables[0]) term.variables.push_back(other);
    std::size_t size = 1;
    for (const int each : term.variables) size *= problem.domains[each];
    for (; size > 0; --size) term.costs.push_back({1 + random.real(), 1.0 * random.between(1, 100)});
    term.lifetime.first = random.between(0, 3);
    term.lifetime.last = random.between(term.lifetime.first, 3);
    problem.terms.push_back(term);
  }
  return problem;
}

TEST(Search, EqualsEnumerationOnRandomProblems) {
  for (const std::uint64_t seed : seeds(200)) {
    Random random(seed);
    const Problem problem = random_problem(random);
    const std::vector<Cost> costs = enumerate(problem);
    for (const double cap : caps_for(costs)) {
      const Solution solution = solve(problem, cap, INFINITY);
      EXPECT_TRUE(solution.is_proved) << "KILN_SEEDS=" << seed;
      EXPECT_LE(solution.cost.bytes, cap) << "KILN_SEEDS=" << seed;
      EXPECT_NEAR(solution.cost.seconds, least_seconds(costs, cap), 1e-6) << "KILN_SEEDS=" << seed;
    }
  }
}

/// Two products, with a reduction or a way round them.
Graph small_graph(Random& random) {
  Graph graph;
  const auto size = [&] { return random.pick<std::int64_t>({1, 3, 16, 64, 250}); };
  const auto weight = [&](std::int64_t rows, std::int64_t columns) {
    return ops::constant(graph,
                         Tensor::of_floats(DType::kFloat32, {rows, columns}, std::vector<double>(rows * columns, 0.5)));
  };
  const std::int64_t width = size();
  const std::int64_t hidden = size();
  const Value x = graph.add_input("x", {DType::kFloat32, {size(), width}});
  const Value y = ops::matmul(ops::exp(ops::matmul(x, weight(width, hidden))), weight(hidden, width));
  graph.add_output("y", random.one_in(2) ? x * y : ops::reduce(Function::kMax, y, {0}));
  return graph;
}

TEST(Search, EqualsEnumerationOnSmallGraphs) {
  for (const std::uint64_t seed : seeds(24)) {
    Random random(seed);
    const Graph graph = small_graph(random);
    const Speeds speeds{0x1p30, 0x1p33, std::exp2(random.between(26, 34)), 0x1p-20};
    Request request{.devices = seed % 8 == 0 ? 4 : random.between(2, 3)};
    const Program program(graph, request);
    std::vector<Cost> costs;
    for (const Mesh& mesh : meshes_of(request.devices)) {
      std::ranges::copy(enumerate(price(program, mesh, options_on(mesh, program).value(), speeds).problem),
                        std::back_inserter(costs));
    }
    for (const double cap : caps_for(costs)) {
      request.memory = cap;
      const Plan plan = find_plan(graph, request, speeds);
      const Cost cost = enumerate(price(*plan.program, plan.mesh, only_options(plan), speeds).problem).at(0);
      EXPECT_LE(cost.bytes, cap) << "KILN_SEEDS=" << seed;
      EXPECT_NEAR(cost.seconds / least_seconds(costs, cap), 1, 1e-6) << "KILN_SEEDS=" << seed;
    }
    request.memory = caps_for(costs)[1] - 1;
    EXPECT_TRUE(refused([&] { find_plan(graph, request, speeds); }, "the smallest needs"));
  }
}

}  // namespace
}  // namespace kiln::shard
