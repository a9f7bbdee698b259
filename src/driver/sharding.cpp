#include "driver/sharding.h"

#include "shard/fingerprint.h"
#include "shard/partition.h"
#include "support/error.h"

namespace kiln {
namespace {

/// Two multiply-adds in each cycle of 3 GHz.
constexpr double kOperationsOfLane = 12e9;
constexpr double kMemorySpeedOfCore = 16e9;
constexpr double kLinkSpeed = 8e9;
constexpr double kLinkLatency = 2e-6;

template <typename Ports>
std::vector<artifact::Part> parts_of(const Ports& ports, const shard::Plan& plan, std::int64_t rank) {
  std::vector<artifact::Part> parts;
  for (const auto& port : ports) {
    const std::optional<shard::Box> box = shard::part_of_port(plan, port.value, rank);
    if (!box) continue;
    artifact::Part& part = parts.emplace_back(artifact::Part{port.name, {}, shard::has_copies(plan, port.value)});
    for (const shard::Range& range : *box) part.starts.push_back(range.start.value());
  }
  return parts;
}

}  // namespace

shard::Speeds nominal_speeds(const Target& target, int threads) {
  if (target.gpu) unsupported("only the targets for CPUs can be sharded, not ", quote(target.name));
  const double lanes = target.vector_bytes / 4.0;
  return {kOperationsOfLane * lanes * threads, kMemorySpeedOfCore * threads, kLinkSpeed, kLinkLatency};
}

artifact::Contents compile_share(const shard::Plan& plan, std::int64_t rank, const CompileOptions& options) {
  artifact::Contents contents = compile(shard::partition(plan, rank), options);
  const Graph& whole = plan.program->graph();
  contents.signature.share = {rank, plan.mesh.devices(), static_cast<std::int64_t>(shard::fingerprint(plan) >> 1),
                              parts_of(whole.inputs(), plan, rank), parts_of(whole.outputs(), plan, rank)};
  return contents;
}

}  // namespace kiln
