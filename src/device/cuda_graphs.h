// Launching a run of kernels at the cost of one.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "device/cuda_driver.h"

namespace kiln::device::cuda {

struct Launch {
  Handle function;
  unsigned groups;
  /// Each takes eight bytes.
  std::vector<std::int64_t> arguments;

  bool operator==(const Launch&) const = default;
};

/// A run of kernels that comes a second time becomes a CUDA graph. Where its sizes or addresses differ later, only
/// those nodes are changed. All needs the context.
class Graphs {
 public:
  Graphs();
  ~Graphs();

  /// `place` tells apart the runs of layers that are alike, which a back end's work may lie between.
  void submit(std::vector<Launch>& launches, int place, Handle stream);

 private:
  class Graph;

  /// By their kernels and place. Null for a run that has come once.
  std::map<std::pair<std::vector<Handle>, int>, std::unique_ptr<Graph>> known_;
};

}  // namespace kiln::device::cuda
