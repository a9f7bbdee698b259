// A model's branches and loops, as regions.
#pragma once

#include <functional>
#include <optional>

#include "import/item.h"

namespace kiln {

/// Adds the work of a branch to a draft, and gives its results. It may be called more than once.
using Branch = std::function<Items(Draft&)>;

/// If constants and shapes decide the bool scalar `condition`, only one branch is built. One that cannot be typed
/// becomes an error in the runs that take it.
Items choose(Draft& draft, Value condition, const Branch& then_branch, const Branch& else_branch);

/// What one iteration gives.
struct Step {
  Items carried;
  /// One tensor for each of the loop's collections.
  Values collected;
  /// A bool scalar: whether to go on. Null means yes.
  Value again;
};

struct Loop {
  /// The most iterations, if there is a limit.
  std::optional<Dim> limit;
  /// A bool scalar: whether to start. Null means yes.
  Value condition;
  Items initial;
  /// Adds an iteration to a draft. It is called again, with fewer extents known, until what it carries keeps its form.
  std::function<Step(Draft&, const Dim& iteration, const Items& carried)> body;
  /// Whether a collection is a tensor with a new first axis, or else a sequence.
  bool stacks = true;
};

/// Gives the last carried items, and then the collections. If there are no collections, the first iteration may change
/// the rank of what is carried, and a run without that iteration is then an error.
Items iterate(Draft& draft, const Loop& loop);

}  // namespace kiln
