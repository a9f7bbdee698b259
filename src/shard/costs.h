// What work and traffic take. No box here has symbols.
#pragma once

#include "shard/program.h"

namespace kiln::shard {

/// For a device that computes the ranges `part` of a task's factors, which have those needs.
double compute_seconds(const Program& program, const Task& task, const Box& part, const Needs& needs,
                       const Speeds& speeds);

/// What one device does in an exchange.
struct Traffic {
  double received_bytes = 0;
  /// Those that it has already are copied too.
  double result_bytes = 0;
  double messages = 0;

  double seconds(const Speeds& speeds) const;
};

/// Nothing, if it has what it needs.
Traffic traffic_of(const Box& held, const Box& needed, DType dtype);
/// Of a routed lookup or update, among that many owners.
Traffic traffic_of_routing(const Node& node, const Rule& rule, const Box& part, std::int64_t owners);

}  // namespace kiln::shard
