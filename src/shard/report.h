// A plan as a user sees it.
#pragma once

#include "shard/plan.h"

namespace kiln::shard {

struct Report {
  struct Tensor {
    std::string name;
    /// "input", "weight", "value" or "output". A value has the name of the node that it comes from.
    std::string kind;
    Shape shape;
    Ints slices;
  };
  struct Collective {
    /// "all-reduce", "reduce-scatter", "all-gather", "all-to-all", "halo" or "routing".
    std::string kind;
    std::string tensor;
    /// Of what the busiest device ends up with.
    double bytes;
    double seconds;
  };

  Ints mesh;
  bool is_proved;
  Speeds speeds;
  /// What each symbol of the inputs was taken to be.
  std::map<std::string, std::int64_t> sizes;
  std::vector<Tensor> tensors;
  std::vector<Collective> collectives;
  /// All are those of the busiest device.
  double compute_seconds = 0;
  double communication_seconds = 0;
  double weight_bytes = 0;
  double peak_bytes = 0;
};

Report report_on(const Plan& plan, const Speeds& speeds);

}  // namespace kiln::shard
