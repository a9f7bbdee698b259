// Which nodes of a graph are needed, and in what order.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "import/onnx/parse.h"

namespace kiln::onnx {

struct Schedule {
  /// In the file's order, unless that has a node before one that it reads.
  std::vector<const proto::Node*> nodes;
  /// The names that they read, and the outputs.
  std::set<std::string> used;
};

/// What it takes to compute `outputs` where the tensors `given` are at hand.
Schedule schedule(const proto::Graph& graph, const std::set<std::string>& given,
                  const std::vector<std::string>& outputs);

std::vector<std::string> output_names(const proto::Graph& graph);

/// Its name, or if it has none that of its first output.
const std::string& name_of(const proto::Node& node);

}  // namespace kiln::onnx
