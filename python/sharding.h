// Plans, for kiln._compiler.
#pragma once

#include <nanobind/nanobind.h>

#include "shard/plan.h"

namespace kiln::python {

/// All that decides one rank's share of a graph.
struct Sharding {
  shard::Request request;
  shard::Speeds speeds;
  std::int64_t rank;
};

void bind_sharding(nanobind::module_& module);

}  // namespace kiln::python
