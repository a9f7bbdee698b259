#include "cli/sharding.h"

#include <cmath>
#include <cstdio>

#include "artifact/writer.h"
#include "cli/interruption.h"
#include "cli/options.h"
#include "cli/source.h"
#include "driver/sharding.h"
#include "profile/roofline.h"
#include "runtime/link.h"
#include "runtime/shares.h"
#include "support/error.h"
#include "support/quantities.h"

namespace kiln::cli {
namespace {

using runtime::Ranks;

/// For each thread: more than a cache holds.
constexpr double kStreamedBytes = 1 << 27;

double size_in(const char* option, const std::string& text) try {
  return parse_size(text);
} catch (const Error& error) {
  throw error.within(option);
}

shard::Request request_of(const Arguments& arguments) {
  const std::int64_t ranks = is_for_this_job(arguments) ? Ranks::world().count() : 1;
  if (ranks > 1 && arguments.devices.value_or(ranks) != ranks)
    fail("--devices is ", *arguments.devices, ", but this job has ", ranks, " ranks");
  shard::Request request{.devices = arguments.devices.value_or(ranks),
                         .annotations = annotations_of(arguments),
                         .parts = {arguments.parts.begin(), arguments.parts.end()},
                         .sizes = expected_sizes_of(arguments)};
  if (arguments.memory) request.memory = size_in("--memory", *arguments.memory);
  return request;
}

shard::Speeds agreed_speeds(const Arguments& arguments, const Target& target, int threads) {
  shard::Speeds speeds = nominal_speeds(target, threads);
  const bool has_peers = is_for_this_job(arguments) && Ranks::world().count() > 1;
  if (has_peers && !(arguments.link_speed && arguments.link_latency)) {
    const runtime::Link link = runtime::measure_link(Ranks::world());
    speeds.link = link.bytes_per_second;
    speeds.latency = link.latency_seconds;
  }
  if (arguments.link_speed) speeds.link = size_in("--link-speed", *arguments.link_speed);
  speeds.latency = arguments.link_latency.value_or(speeds.latency);
  if (!std::isfinite(speeds.latency) || speeds.latency <= 0)
    fail("--link-latency must be a number of seconds above zero");
  return has_peers ? Ranks::world().first_of("planning", speeds) : speeds;
}

/// A plan may be for other machines, so this one's CPUs do not count.
int planned_threads(const Arguments& arguments) {
  return arguments.threads == 0 && arguments.devices ? 1 : runtime::thread_count(arguments.threads);
}

}  // namespace

bool is_for_this_job(const Arguments& arguments) { return arguments.command != Command::kPlan || !arguments.devices; }

Planned plan_source(const Arguments& arguments, const Target& target) {
  const shard::Request request = request_of(arguments);
  const shard::Speeds speeds = agreed_speeds(arguments, target, planned_threads(arguments));
  return {shard::find_plan(read_source(arguments), request, speeds), speeds};
}

void compile_shares(const Arguments& arguments) {
  ProgressLine progress;
  const tune::TunedTarget tuned = compiled_target_of(arguments);
  const CompileOptions options =
      compile_options_of(arguments, pipeline_without(arguments.disabled_passes, tuned.target()), progress);
  const shard::Plan plan = plan_source(arguments, tuned.target()).plan;
  if (!arguments.devices && plan.mesh.devices() == 1)
    std::fputs("note: the artifact is for one rank; add --devices N, or compile under mpirun\n", stderr);
  const auto share_of = [&](std::int64_t rank) {
    return in_memory(compile_share(plan, rank, options), arguments.model);
  };
  const DeferredInterruption interruption;
  if (plan.mesh.devices() == Ranks::world().count())
    return runtime::save(share_of(Ranks::world().rank()), arguments.output.value());
  const auto produce = [&](std::int64_t rank, const artifact::Append& append) { append(share_of(rank).bytes); };
  write_atomically(arguments.output.value(),
                   [&](const OutputFile& file) { artifact::write_shares(plan.mesh.devices(), produce, file); });
}

shard::Report predict(const shard::Plan& plan, shard::Speeds speeds, const std::string& target, int threads) {
  if (target == "host") {
    // The device may have more cores than this machine has to spare.
    const int measured = std::min(threads, runtime::thread_count(0));
    profile::Roofline roofline(find_target(target), measured);
    speeds.operations = roofline.peak() * threads / measured;
    speeds.memory = roofline.bandwidth(kStreamedBytes * measured);
  }
  return shard::report_on(plan, speeds);
}

shard::Report plan_model(const Arguments& arguments) {
  const auto [plan, speeds] = plan_source(arguments, compiled_target_of(arguments).target());
  return predict(plan, speeds, arguments.target.value_or("host"), planned_threads(arguments));
}

}  // namespace kiln::cli
