// An image that is computed a line at a time, just ahead of the window that slides down it. Only the lines under the
// window exist, in a ring in the thread's scratch. So the wide middle of an inverted residual block stays in the cache.
#pragma once

#include "lower/cpu/schedule.h"
#include "lower/cpu/scratch.h"

namespace kiln::lower {

/// Images are [batch, lines, pixels, channels]. A group of the feeder's is a line, and so is one of its reader's.
struct Feeder {
  Schedule schedule;
  /// What the reader reads: the feeder's own value, or a pad of it.
  Value image;
  /// The reader's line `y`, out of `lines`, needs `height` lines of the image from `top + y * stride` on.
  Dim lines;
  std::int64_t top;
  std::int64_t stride;
  std::int64_t height;
};

struct FedReader {
  Feeder feeder;
  Schedule reader;
};

/// Schedules both stages by lines, if `reader` is all that reads what `writer` writes, and that is estimated to pay.
std::optional<FedReader> schedule_by_lines(const Plan& plan, const Stage& writer, const Stage& reader,
                                           const Target& target);

/// Moves the image into a ring, and gives the address of that.
loop::Register make_ring(Frame& frame, Feeder& feeder, Schedule& reader, Scratch& scratch);
/// Computes those lines that the reader's `group` needs and the ring lacks.
void feed(Frame& frame, const Feeder& feeder, loop::Register ring, const Dim& group);

}  // namespace kiln::lower
