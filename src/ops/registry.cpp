#include "ops/registry.h"

#include <map>

#include "ir/parser.h"

namespace kiln::ops {

const Op* find(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, const Op*> ops;
    for (const auto family :
         {source_ops, map_ops, view_ops, joining_ops, reduction_ops, scan_ops, indexing_ops, control_ops, sequence_ops,
          port_ops, random_ops, linear_ops, windowed_ops, normalization_ops, activation_ops, attention_ops,
          quantization_ops, sparse_ops, stored_ops}) {
      for (const Op* op : family()) ops[op->name] = op;
    }
    return ops;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

Graph parse(std::string_view text) { return parse_graph(text, find); }

}  // namespace kiln::ops
