// Which nodes of a subgraph have to run.
#pragma once

#include <set>

#include "import/tflite/model.h"

namespace kiln::tflite {

struct Schedule {
  std::vector<const Node*> nodes;
  /// The tensors that those read, and the outputs.
  std::set<int> used;
};

/// The nodes that compute `outputs` from `given`. Those that may change a variable are among them if the outputs may
/// depend on one, or if the subgraph `is_called` by another, which may read it afterwards.
Schedule schedule(const Model& model, const Subgraph& subgraph, const std::set<int>& given,
                  const std::vector<int>& outputs, bool is_called = false);

}  // namespace kiln::tflite
