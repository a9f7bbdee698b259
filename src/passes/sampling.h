// A cheap look at a weight, before a pass reads all of it.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace kiln::passes {

/// Of the constants that `weight` is made from, but for those that it repeats: the greatest
/// share of a sample of one's elements for which `holds`.
double sampled_share(Value weight, const std::function<bool(double)>& holds);

}  // namespace kiln::passes
