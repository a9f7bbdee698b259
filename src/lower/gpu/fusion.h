// Which stages share a GPU kernel.
#pragma once

#include "lower/gpu/schedule.h"

namespace kiln::lower::gpu {

/// Joins a stage to the kernel before it, if each of its rows needs only the same row of what that computes. That makes
/// one kernel of a layer norm, a softmax or attention. Stages with no elements are dropped.
void fuse_stages(Plan& plan, const Gpu& gpu, bool enabled);

/// With the same groups and rows. None if the stages cannot share a kernel, or had better not.
std::optional<std::vector<Schedule>> schedule_together(const Plan& plan, const std::vector<Stage>& stages,
                                                       const Gpu& gpu);

}  // namespace kiln::lower::gpu
