#include "shard/plan.h"

#include <algorithm>
#include <cmath>

#include "shard/pricing.h"
#include "shard/solver.h"
#include "support/error.h"
#include "support/quantities.h"

namespace kiln::shard {
namespace {

/// Each axis of a mesh multiplies a variable's options by about six. Two axes are always tried, and more while the
/// number of variables times the square of that stays below this.
constexpr double kMostEntries = 1 << 23;

bool is_affordable(const Mesh& mesh, const Program& program) {
  return mesh.sizes.size() <= 2 || program.variables().size() * std::pow(36, mesh.sizes.size()) <= kMostEntries;
}

/// Each to a power of two, so that the noise of a measurement seldom changes a plan.
Speeds rounded(Speeds speeds) {
  for (double* speed : {&speeds.operations, &speeds.memory, &speeds.link, &speeds.latency})
    *speed = std::exp2(std::round(std::log2(*speed)));
  return speeds;
}

[[noreturn]] void refuse_memory(const Program& program, double least) {
  const Request& request = program.request();
  std::string sizes;
  for (const auto& [name, size] : program.expected_sizes())
    sizes += cat("\n  it was planned for ", quote(name), " = ", size, ", which `expect` sets");
  fail("no plan for ", request.devices, request.devices == 1 ? " device" : " devices", " was found that fits in ",
       size_to_string(request.memory.value_or(0)), " on each; the smallest needs ", size_to_string(least),
       "\n  use more devices, or allow more memory", sizes);
}

}  // namespace

std::optional<Options> options_on(const Mesh& mesh, const Program& program) {
  Options options;
  for (const auto& [node, result, annotation] : program.variables()) {
    const Rule& rule = program.rules()[node->id];
    std::vector<Split>& splits =
        options.emplace_back(result ? splits_of(rule.axes(*result), mesh) : strategies_of(rule, mesh));
    if (annotation.empty()) continue;
    const Ints& slices = program.request().annotations.at(annotation);
    std::erase_if(splits, [&](const Split& split) { return mesh.slices(split) != slices; });
    if (splits.empty()) return std::nullopt;
  }
  return options;
}

Placement Plan::placement(Value result, const Rules& rules) const {
  const Rule& rule = rules[result->id];
  const std::optional<int> variable = program->layout_variable(result);
  return {rule.axes(result.index()),
          variable ? splits[*variable] : rule.layout(result.index(), strategy(program->task_of(result.node())))};
}

Options only_options(const Plan& plan) {
  Options options;
  for (const Split& split : plan.splits) options.push_back({split});
  return options;
}

Plan find_plan(const Graph& graph, const Request& request, const Speeds& speeds) {
  if (request.devices < 1 || request.devices > kMostDevices)
    fail("cannot plan for ", request.devices, " devices; the range is 1 to ", kMostDevices);
  const double cap = request.memory.value_or(INFINITY);
  Plan plan{.program = std::make_shared<const Program>(graph, request), .is_proved = true};
  std::optional<Cost> best;
  for (const Mesh& mesh : meshes_of(request.devices)) {
    if (best && !is_affordable(mesh, *plan.program)) break;
    const std::optional<Options> options = options_on(mesh, *plan.program);
    if (!options) continue;
    const Problem problem = price(*plan.program, mesh, *options, rounded(speeds)).problem;
    const Solution solution = solve(problem, cap, best && best->bytes <= cap ? best->seconds : INFINITY);
    plan.is_proved = plan.is_proved && solution.is_proved;
    if (best && !is_better(solution.cost, *best, cap)) continue;
    best = solution.cost;
    plan.mesh = mesh;
    plan.splits.clear();
    for (std::size_t i = 0; i < options->size(); ++i) plan.splits.push_back((*options)[i][solution.choice[i]]);
  }
  if (!best) bug("no mesh suits the annotations");
  if (best->bytes > cap) refuse_memory(*plan.program, best->bytes);
  return plan;
}

}  // namespace kiln::shard
