// The first half of fusion: which values are stored, and where.
#pragma once

#include "lower/caches.h"
#include "lower/plan.h"
#include "target/target.h"

namespace kiln::lower {

/// Plans a graph of primitives, with one stage in each kernel.
///
/// Views become index arithmetic. A map or a gather is computed inside the stage that uses it, if that takes each of
/// its elements at most once, however many paths lead there. So is a contraction or a reduction, which makes the rest
/// of the stage its epilogue. The operands of a concat or a pad, and outputs, are written straight into their places.
/// Without `fusion`, only views and values that have a formula are computed inside another stage.
Plan form_stages(const Graph& graph, const Aliases& aliases, const std::vector<Cache>& caches, bool always_runs,
                 bool fusion, const Target& target);

}  // namespace kiln::lower
