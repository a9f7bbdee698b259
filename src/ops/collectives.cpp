#include "ops/collectives.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/sources.h"

namespace kiln::ops {
namespace {

constexpr const char* kExchange = "exchange";
constexpr const char* kDeliver = "deliver";

}  // namespace

// routines/collectives.h describes the schedule.
Value exchange(Value x, const Parcels& parcels, const Shape& shape) {
  Ints schedule{std::ssize(parcels.sent), std::ssize(parcels.received)};
  Shape sizes;
  const auto append = [&](const Shape& dims) {
    for (const Dim& dim : dims) {
      const std::int64_t known = std::ranges::find(sizes, dim) - sizes.begin();
      if (!dim.is_constant() && known == std::ssize(sizes)) sizes.push_back(dim);
      schedule.push_back(dim.is_constant() ? dim.value() : ~known);
    }
  };
  append(shape);
  for (const std::vector<Parcel>* list : {&parcels.sent, &parcels.received}) {
    for (const auto& [peer, starts, extents] : *list) {
      schedule.push_back(peer);
      append(starts);
      append(extents);
    }
  }
  Graph& graph = x.graph();
  const Values operands{x, dimensions(graph, to_shape(schedule)), dimensions(graph, sizes)};
  return external(kExchange, operands, {{x.dtype(), shape}}, {})[0];
}

Delivery deliver(Value destinations, const Ints& peers, Value keys, Value values) {
  Graph& graph = keys.graph();
  const Shape count{graph.fresh_symbol("count")};
  Type rows = values.type();
  rows.shape[0] = count[0];
  const Values results = external(kDeliver, {destinations, dimensions(graph, to_shape(peers)), keys, values},
                                  {{DType::kInt64, count}, {DType::kInt64, count}, rows}, count);
  return {results[0], results[1], results[2]};
}

bool is_collective(const Node& node) {
  if (!node.attributes.has("routine")) return false;
  const std::string& routine = node.attributes.text("routine");
  return routine == kExchange || routine == kDeliver;
}

}  // namespace kiln::ops
