#include "shard/costs.h"

#include <algorithm>
#include <cmath>

#include "ops/row_updates.h"
#include "shard/marks.h"

namespace kiln::shard {
namespace {

/// The share of the peak that products reach, and that is left of a 3x3 convolution's work after Winograd's transform.
constexpr double kProductEfficiency = 0.9;
constexpr double kWinogradShare = 0.5;
/// A map takes the time of this many of the peak's operations for each instruction.
constexpr double kOperationsPerInstruction = 2;
/// Fusion spares many values the way to memory and back, and the cache spares most of those that fit in it.
constexpr double kShareOfCachedTraffic = 0.2;
constexpr double kShareOfTraffic = 0.6;
constexpr double kCachedBytes = 1 << 22;
/// Messages to several peers overlap.
constexpr double kLatencyShareOfMessage = 0.25;
/// The call itself, and the fusion that it cuts.
constexpr double kSecondsOfExchange = 1e-6;

bool suits_winograd(const Node& product) {
  const Value x = product.operands[0];
  return x->is(Primitive::kWindow) && x->attributes.dims("sizes") == Shape{3, 3} &&
         x->attributes.dims("strides") == Shape{1, 1} && product.operands[1].rank() == 4 &&
         x.dim(-1) == product.operands[1].dim(-1);
}

/// A product reads its weights from memory as it goes.
double product_seconds(const Task& task, const Box& part, const Needs& needs, const Speeds& speeds) {
  const double operations = volume(part) * size_of(task.node->operands[0].dtype()) / 2;
  double streamed = 0;
  for (const auto& [value, box] : needs) {
    if (value->is(Primitive::kConstant) || value->is(Primitive::kParameter) || is_mark(value.node()))
      streamed += volume(box) * size_of(value.dtype());
  }
  const double share = suits_winograd(*task.node) ? kWinogradShare : 1;
  return std::max(operations * share / (speeds.operations * kProductEfficiency), streamed / speeds.memory);
}

/// A lookup touches only the rows that it picks.
double bytes_touched(const Node& node, const Rule& rule, const Box& part) {
  const auto bytes = [&](const Reaches& tensor, DType dtype) {
    return volume(rule.reached(tensor, part)) * size_of(dtype);
  };
  if (node.is(Primitive::kParameter) || is_mark(node)) return 0;
  if (node.is(Primitive::kScatter) || ops::updates_rows(node))
    return 3 * node.types.size() * bytes(rule.operands[1], node.types[0].dtype);
  double total = 0;
  for (std::size_t i = 0; i < node.types.size(); ++i) total += 2 * bytes(rule.results[i], node.types[i].dtype);
  if (node.is(Primitive::kReduce)) total += bytes(rule.operands[0], node.operands[0].dtype());
  return total;
}

}  // namespace

double compute_seconds(const Program& program, const Task& task, const Box& part, const Needs& needs,
                       const Speeds& speeds) {
  const Node& node = *task.node;
  double instructions = node.op->function ? volume(part) * info(*node.op->function).cost : 0;
  for (const auto& [value, box] : needs) {
    const bool is_mapped =
        value->op->function && !program.is_weight(value.node()) && std::ranges::count(task.sources, value) == 0;
    if (is_mapped) instructions += volume(box) * info(*value->op->function).cost;
  }
  const double bytes = bytes_touched(node, program.sized_rules()[node.id], part);
  const double cached = std::min(bytes, kCachedBytes);
  const double traffic = cached * kShareOfCachedTraffic + (bytes - cached) * kShareOfTraffic;
  return instructions * kOperationsPerInstruction / speeds.operations + traffic / speeds.memory +
         (node.is(Primitive::kContract) ? product_seconds(task, part, needs, speeds) : 0);
}

double Traffic::seconds(const Speeds& speeds) const {
  if (messages == 0) return 0;
  return kSecondsOfExchange + speeds.latency * (1 + (messages - 1) * kLatencyShareOfMessage) +
         received_bytes / speeds.link + result_bytes / speeds.memory;
}

Traffic traffic_of(const Box& held, const Box& needed, DType dtype) {
  double wanted = size_of(dtype);
  double kept = wanted;
  double holders = 1;
  for (std::size_t axis = 0; axis < held.size(); ++axis) {
    const std::int64_t start = needed[axis].start.constant_term();
    const std::int64_t end = needed[axis].end.constant_term();
    const std::int64_t own_start = held[axis].start.constant_term();
    const std::int64_t own_end = held[axis].end.constant_term();
    const std::int64_t own = std::max<std::int64_t>(own_end - own_start, 1);
    wanted *= end - start;
    kept *= std::max<std::int64_t>(std::min(end, own_end) - std::max(start, own_start), 0);
    holders *= std::ceil(static_cast<double>(end - start) / own);
  }
  return kept == wanted ? Traffic{} : Traffic{wanted - kept, wanted, std::max(holders - 1, 1.0)};
}

Traffic traffic_of_routing(const Node& node, const Rule& rule, const Box& part, std::int64_t owners) {
  const bool is_lookup = node.is(Primitive::kGather);
  const double bytes =
      volume(rule.reached(is_lookup ? rule.results[0] : rule.operands[1], part)) * size_of(node.types[0].dtype);
  // Each delivery first says how much it has, and then sends it. A lookup makes two. A message that has to be waited
  // for takes the whole latency.
  const double rounds = is_lookup ? 4 : 2;
  return {bytes * (owners - 1) / owners, 2 * bytes, rounds * (owners - 2 + 1 / kLatencyShareOfMessage)};
}

}  // namespace kiln::shard
