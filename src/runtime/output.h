// What a call gives back.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/memory.h"

namespace kiln::runtime {

/// A dense row-major tensor, of the type that the signature gives.
struct Output {
  void* data = nullptr;
  std::vector<std::int64_t> shape;
  /// Holds `data`, and may outlive the model. Empty for an output that is aliased to an input: `data` is that input's.
  Buffer owner;
};

}  // namespace kiln::runtime
