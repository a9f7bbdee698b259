// Real builds.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "tune/build.h"

namespace kiln::tune {

struct Subject {
  const Graph& graph;
  Target target;
  std::vector<std::string> disabled_passes;
  std::vector<Tensor> inputs;
  int threads;
};

/// Compiles the subject's graph in memory, and runs it on its inputs. `subject` must outlive the builds.
Builder compiling_builder(const Subject& subject);

}  // namespace kiln::tune
