// Scales, zero points and biases: values that broadcast against a tensor, and are kept no larger than they have to be.
// Each is a scalar, or has the tensor's rank and an extent of one wherever it does not vary.
#pragma once

#include <string>

#include "ir/graph.h"

namespace kiln::passes {

/// `x`, which broadcasts to a tensor of that rank, without the broadcasts that it comes from. Null stays null.
Value as_parameter(Value x, std::int64_t rank);
/// What goes with the result of `view`, as `parameter` does with its operand; null if that cannot be said.
Value parameter_through(const Node& view, Value parameter);
/// What goes with the `result` of a contraction, as `parameter` does with the operand that has `labels`; null if it
/// varies along a summed axis.
Value parameter_of_result(Value parameter, const std::string& labels, const std::string& result);

/// `view` or a pad, of another operand.
Value redo(const Node& view, const Values& operands);

/// Whether the bool weight `condition` is true everywhere.
bool is_always(Value condition);

}  // namespace kiln::passes
