// The refusal of a model that would be accepted if more were known of its inputs.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "support/error.h"

namespace kiln {

/// What decides a rank or an axis, and so has to be known when compiling.
struct Demands {
  /// The inputs whose values are needed.
  std::set<std::string> values;
  /// Whether a symbolic size is needed.
  bool sizes = false;

  void add(const Demands& other) {
    values.insert(other.values.begin(), other.values.end());
    sizes |= other.sizes;
  }
};

/// A caller that has the inputs at hand can meet the demands, and try again.
class Unbound : public Error {
 public:
  Unbound(const std::string& message, Demands demands)
      : Error(Kind::kUnsupported, message), demands_(std::move(demands)) {}

  const Demands& demands() const { return demands_; }

 private:
  Demands demands_;
};

/// In a handler of `error`: throws it with where it happened in front, and with its demands if it has any.
[[noreturn]] inline void rethrow_within(const Error& error, const std::string& place) {
  if (const auto* unbound = dynamic_cast<const Unbound*>(&error)) {
    throw Unbound(error.within(place).what(), unbound->demands());
  }
  throw error.within(place);
}

}  // namespace kiln
