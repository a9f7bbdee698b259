#include "cli/profile.h"

#include <map>

#include "artifact/signature.h"
#include "cli/inputs.h"
#include "profile/roofline.h"
#include "profile/timing.h"
#include "support/error.h"

namespace kiln::cli {

Profile profile_model(const Arguments& arguments, runtime::Context& context, NamedArrays given,
                      std::chrono::seconds duration) {
  if (has_peers(context.model().signature()))
    unsupported("a sharded model cannot be profiled; `kiln plan` predicts its times");
  if (context.gpu() != nullptr)
    unsupported("only a model for a CPU can be profiled; a GPU's maker has a profiler for it");
  const artifact::Code& code = context.model().variant().code;
  const Inputs inputs = arrange_inputs(std::move(given), context.model().artifact().signature, arguments);
  const profile::Timing timing = profile::time_kernels(context, inputs.views, arguments.runs, duration);

  // Between two uses of a weight all the others are read. Any other operand has just been written.
  profile::Roofline roofline(find_target(code.target), context.threads());
  double all_weights = 0;
  for (const profile::KernelTime& kernel : timing.kernels) all_weights += kernel.weight_bytes / kernel.launches;
  Profile result{code.target,
                 context.threads(),
                 inputs.random,
                 timing.calls,
                 timing.seconds,
                 roofline.peak(),
                 roofline.bandwidth(all_weights)};

  std::map<std::int64_t, std::int64_t> positions;
  for (const auto& [number, launches, operations, weight_bytes, other_bytes, seconds] : timing.kernels) {
    positions[number] = std::ssize(result.kernels);
    const double memory_seconds =
        weight_bytes / result.weight_bandwidth + other_bytes / roofline.bandwidth(other_bytes / launches);
    result.kernels.push_back({number, code.kernels.at(number), launches, seconds, operations,
                              weight_bytes + other_bytes, operations / roofline.peak(), memory_seconds});
  }
  using Seconds = std::chrono::duration<double>;
  for (const auto& [work, start, end] : timing.trace) {
    result.events.push_back(
        {positions[work.launch], Seconds(start - timing.trace[0].start).count(), Seconds(end - start).count()});
  }
  return result;
}

}  // namespace kiln::cli
