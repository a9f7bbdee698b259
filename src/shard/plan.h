// A strategy for each task of a program, and the search for the best.
#pragma once

#include <memory>

#include "shard/program.h"
#include "shard/transfers.h"

namespace kiln::shard {

/// For each variable of a program, the splits that it may take.
using Options = std::vector<std::vector<Split>>;

/// None if `mesh` cannot give some annotation its slices.
std::optional<Options> options_on(const Mesh& mesh, const Program& program);

struct Plan {
  std::shared_ptr<const Program> program;
  Mesh mesh;
  /// For each variable.
  std::vector<Split> splits;
  /// Whether the search ruled out every other plan on the meshes that it tried.
  bool is_proved = false;

  const Split& strategy(const Task& task) const { return splits[task.strategy]; }
  /// How the result of a task is kept. `rules` are the program's, sized or not.
  Placement placement(Value result, const Rules& rules) const;
};

/// Those that leave no choice but `plan`.
Options only_options(const Plan& plan);

/// The quickest that it can find within the request's memory. It depends on nothing but its arguments.
Plan find_plan(const Graph& graph, const Request& request, const Speeds& speeds);

}  // namespace kiln::shard
