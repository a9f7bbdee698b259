// The second half of fusion: which stages share a kernel.
#pragma once

#include <vector>

#include "lower/cpu/kernel.h"

namespace kiln::lower {

/// Joins a stage to a kernel that computes what it reads, if each of its rows needs only the same row of that and it
/// pays. So a reduction joins its consumers, as in a layer norm or a softmax, and a contraction the next, as in
/// attention. Before that, feeders join their readers; afterwards, siblings share their launches. Steps move as that
/// needs, and stages with no elements are dropped. Gives the parts of each step. Unless `enabled`, nothing is joined.
std::vector<std::vector<Part>> fuse_stages(Plan& plan, const Target& target, bool enabled);

}  // namespace kiln::lower
