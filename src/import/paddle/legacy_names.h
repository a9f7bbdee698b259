// What the operators of Paddle 1 and 2 are called in Paddle 3.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln::paddle {

/// One place where an old operation may hold an operand: a slot, or an attribute that names variables.
struct Source {
  std::string_view name;
  bool is_list = false;
  bool is_output = false;  // for an input that is what the operation then overwrites
};

struct Renaming {
  std::string_view type;
  /// Each input has its sources in order of precedence.
  std::vector<std::vector<Source>> inputs;
  std::vector<Source> outputs;
  std::vector<std::pair<std::string_view, std::string_view>> attributes;
};

/// The result may refer to `type`.
Renaming renaming_of(std::string_view type);

}  // namespace kiln::paddle
