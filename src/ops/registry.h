// Finding operators by name, which only the IR's text needs.
#pragma once

#include <span>
#include <string_view>

#include "ir/graph.h"

namespace kiln::ops {

/// In the order of their names.
const std::vector<const Op*>& all();
/// Null if there is none.
const Op* find(std::string_view name);

/// Reads the IR's text.
Graph parse(std::string_view text);

/// The ops that each file defines.
using Family = std::vector<const Op*>;
Family source_ops();
Family map_ops();
Family view_ops();
Family joining_ops();
Family reduction_ops();
Family scan_ops();
Family indexing_ops();
Family control_ops();
Family sequence_ops();
Family port_ops();
Family random_ops();
Family linear_ops();
Family windowed_ops();
Family normalization_ops();
Family activation_ops();
Family attention_ops();
Family quantization_ops();
Family sparse_ops();
Family stored_ops();
Family weight_ops();
Family gradient_ops();
Family training_ops();
Family statistics_ops();
Family special_ops();

/// Adds a node with one result to the graph of its operands.
inline Value emit(const Op& op, const Values& operands, Attributes attributes = {}) {
  return operands[0].graph().add(op, operands, std::move(attributes)).result();
}

}  // namespace kiln::ops
