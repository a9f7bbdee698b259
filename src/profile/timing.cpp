#include "profile/timing.h"

#include <algorithm>
#include <map>

#include "support/median.h"

namespace kiln::profile {
namespace {

using Clock = std::chrono::steady_clock;

/// The first calls fault in the weights and the arena, and wake the threads.
constexpr int kWarmUpCalls = 2;
/// Bounds the memory that the samples of a tiny model take.
constexpr int kMostCalls = 10000;

double seconds_of(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

std::map<std::int64_t, KernelTime> totals_of(const runtime::Trace& trace) {
  std::map<std::int64_t, KernelTime> totals;
  for (const auto& [work, start, end] : trace) {
    KernelTime& total = totals.try_emplace(work.launch, KernelTime{work.launch}).first->second;
    ++total.launches;
    total.operations += work.operations;
    total.weight_bytes += work.weight_bytes;
    total.other_bytes += work.other_bytes;
    total.seconds += seconds_of(end - start);
  }
  return totals;
}

}  // namespace

Timing time_kernels(runtime::Context& context, std::span<const abi::Tensor> inputs, std::optional<int> calls,
                    std::chrono::duration<double> duration) {
  for (int call = 0; call < kWarmUpCalls; ++call) context.run(context.state().load(inputs));
  Timing timing;
  std::vector<double> wholes;
  std::map<std::int64_t, std::vector<double>> parts;
  const auto end = Clock::now() + duration;
  do {
    timing.trace.clear();
    const std::vector<abi::Tensor> given = context.state().load(inputs);
    const auto start = Clock::now();
    context.run(given, &timing.trace);
    wholes.push_back(seconds_of(Clock::now() - start));
    for (const auto& [number, total] : totals_of(timing.trace)) parts[number].push_back(total.seconds);
  } while (++timing.calls < calls.value_or(kMostCalls) && (calls || Clock::now() < end));

  timing.seconds = median(wholes);
  for (auto [number, total] : totals_of(timing.trace)) {
    total.seconds = median(parts[number]);
    timing.kernels.push_back(total);
  }
  return timing;
}

}  // namespace kiln::profile
