// The ways for a group of threads to compute a part of a stage.
#pragma once

#include "lower/gpu/element.h"

namespace kiln::lower::gpu {

/// The part that one task does. It may reach past the last row and the last column.
struct Share {
  Dim group;
  Dim first_row;
  std::int64_t rows;
  Dim first_column;
  Dim columns;
  /// Memory that the group shares, for the stage to use as it likes.
  Register shared;
};

/// The coordinates of an element of a share, and whether the stage has it.
struct Point {
  Index coordinates;
  Register exists;
};
Point point_in(Frame& frame, const Space& space, const Share& share, const Dim& position);

/// Gives each element of `share` that exists to one thread.
void for_each_point(Frame& frame, const Space& space, const Share& share,
                    const std::function<void(const Index& coordinates, const Dim& position)>& body);

struct Schedule {
  std::string_view strategy;
  /// It ends with `Share::shared` free for other use.
  void (*emit)(Frame& frame, const Schedule& schedule, const Share& share);
  Formula formula;
  /// The share that keeps a group busy.
  std::int64_t rows = 1;
  std::int64_t columns = kGroupSize;
  std::int64_t shared_bytes = 0;

  /// Of a reduction: how many threads work on each result, and whether neighbouring threads have different results.
  std::int64_t team = 1;
  bool is_interleaved = false;
  /// Of tiles: the type that tensor cores multiply, if they are used.
  std::optional<DType> tensor_type;
};

/// What a strategy is asked.
struct Problem {
  const Plan& plan;
  const Stage& stage;
  const Gpu& gpu;
  /// Set if the stage shares a kernel, which then decides its groups and rows.
  std::optional<Space> space;
};

/// The rows of a task, where a product shares its kernel.
inline constexpr std::int64_t kBand = 16;

/// For a stage that is no scatter and no scan.
Schedule choose_schedule(const Problem& problem);

/// None unless the anchor is a contraction in which both operands are used several times.
std::optional<Schedule> schedule_tiles(const Problem& problem);
Schedule schedule_reduction(const Problem& problem);

}  // namespace kiln::lower::gpu
