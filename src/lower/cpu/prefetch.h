// What a tile of a product fetches ahead of time.
#pragma once

#include "lower/cpu/schedule.h"

namespace kiln::lower {

/// Weights come from main memory. The tiles that go through one panel each fetch their part of the next: here, the part
/// for `height` rows and as many `steps`, from `step` on.
void prefetch_next_panel(Frame& frame, const Schedule& schedule, const Share& share, const Index& step, int height,
                         int steps);

/// The scales and zero points of the next panel, for the block that `step` begins.
void prefetch_next_scales(Frame& frame, const Schedule& schedule, const Index& step, int vectors);

/// What the epilogue reads and writes may be far away too, and there is the whole reduction to fetch it in.
void prefetch_epilogue(Frame& frame, const Schedule& schedule, const Index& corner, int height, int vectors);

}  // namespace kiln::lower
