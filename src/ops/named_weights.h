// Weights that a user can refer to.
#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace kiln::ops {

struct WeightName {
  std::string name;
  /// Whether training changes it. A table of positions or a running mean is no parameter.
  bool is_parameter = true;
};

/// `x`, which depends on no input, with the attributes `name` and `parameter` on its node. Only a float has the
/// second. Of other types only a constant matrix is named, such as the codes of a quantised weight.
Value named_weight(Value x, const WeightName& name);
/// For a format that does not tell parameters from other constants. Those of rank 0 are taken to be the others.
Value named_constant(Value x, const std::string& name);

/// Of a float.
std::optional<WeightName> weight_name(const Node& node);
/// Of any type.
std::optional<std::string> name_of_weight(const Node& node);
/// Whether `x` is computed from a parameter, so that training may change it although it is known now.
bool depends_on_parameter(Value x);
/// The attributes of `node`, less those that name it.
Attributes without_name(const Node& node);

/// Composite `variable(x, initial) {name}`: the state `x` itself, marked with the weight that it started as.
Value mark_variable(Value x, Value initial, const std::string& name);
bool is_variable(const Node& node);

}  // namespace kiln::ops
