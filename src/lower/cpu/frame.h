// A kernel while it is being built.
#pragma once

#include <map>
#include <variant>
#include <vector>

#include "loop/builder.h"
#include "lower/formula.h"

namespace kiln::lower {

/// What the entry point passes to a kernel: a buffer's address, a weight's, or the value of a symbol. No kernel has
/// these built in, so layers that are alike share their code.
using Argument = std::variant<BufferId, Weight, Dim>;

class Frame {
 public:
  Frame(const Plan& plan, WeightTable& weights);

  loop::Builder builder;

  /// Where the offsets of `access` count from.
  loop::Address origin_of(const Access& access);
  /// From now on, the offsets into `buffer` count from `origin`.
  void relocate(BufferId buffer, const loop::Address& origin) { local_.insert_or_assign(buffer, origin); }
  /// Whether `buffer` has been relocated, into the thread's scratch.
  bool is_local(BufferId buffer) const { return local_.contains(buffer); }
  /// The same value, as one variable, so that expressions over it stay small. It must not be negative.
  Dim simplified(const Dim& dim);

  const std::vector<Argument>& arguments() const { return arguments_; }

 private:
  loop::Register add_argument(Argument argument);

  const Plan& plan_;
  WeightTable& weights_;
  std::vector<Argument> arguments_;
  std::map<BufferId, loop::Address> local_;
  std::map<BufferId, loop::Register> addresses_;
  std::map<std::int64_t, loop::Register> weight_addresses_;
  std::map<Dim, loop::Register, DimOrder> symbols_;
};

}  // namespace kiln::lower
