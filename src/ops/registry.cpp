#include "ops/registry.h"

#include <algorithm>

#include "ir/parser.h"

namespace kiln::ops {

const std::vector<const Op*>& all() {
  static const Family sorted = [] {
    Family ops;
    for (const auto family :
         {source_ops,   map_ops,           view_ops,       joining_ops,   reduction_ops,    scan_ops,
          indexing_ops, control_ops,       sequence_ops,   port_ops,      random_ops,       linear_ops,
          windowed_ops, normalization_ops, activation_ops, attention_ops, quantization_ops, sparse_ops,
          stored_ops,   weight_ops,        gradient_ops,   training_ops,  statistics_ops,   special_ops}) {
      std::ranges::copy(family(), std::back_inserter(ops));
    }
    std::ranges::sort(ops, {}, &Op::name);
    return ops;
  }();
  return sorted;
}

const Op* find(std::string_view name) {
  const auto found = std::ranges::lower_bound(all(), name, {}, &Op::name);
  return found != all().end() && (*found)->name == name ? *found : nullptr;
}

Graph parse(std::string_view text) { return parse_graph(text, find); }

}  // namespace kiln::ops
