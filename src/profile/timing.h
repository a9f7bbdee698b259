// Where the time of a call goes.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "runtime/context.h"

namespace kiln::profile {

/// What one kernel does in one call, over all the times that it is launched.
struct KernelTime {
  std::int64_t number;  // in `artifact::Code::kernels`
  std::int64_t launches = 0;
  double operations = 0;
  double weight_bytes = 0;
  double other_bytes = 0;
  double seconds = 0;  // the median over calls
};

struct Timing {
  std::int64_t calls = 0;
  double seconds = 0;  // the median
  /// Those that ran, in order.
  std::vector<KernelTime> kernels;
  /// Of the last call.
  runtime::Trace trace;
};

/// Warms up, and then makes `calls` calls, or by default as many as fit in `duration`. `inputs` include the
/// state, from which each call starts.
Timing time_kernels(runtime::Context& context, std::span<const abi::Tensor> inputs, std::optional<int> calls,
                    std::chrono::duration<double> duration);

}  // namespace kiln::profile
