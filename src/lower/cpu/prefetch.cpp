#include "lower/cpu/prefetch.h"

#include <algorithm>
#include <cmath>

#include "lower/access.h"

namespace kiln::lower {
namespace {

/// So few rows only wait for memory, and their vectors are streams that the CPU follows better by itself.
constexpr int kMostRowsThatWait = 3;
/// A smaller value is probably in the second level of the cache already.
constexpr double kLeastFarBytes = 256 * 1024;

loop::Address byte_address(Frame& frame, const Access& access, const Index& coordinates) {
  const loop::Address origin = frame.origin_of(access);
  return {origin.base, (origin.offset + value_at(access.offset, coordinates)) * size_of(access.value.dtype())};
}

}  // namespace

void prefetch_next_panel(Frame& frame, const Schedule& schedule, const Share& share, const Index& step, int height,
                         int steps) {
  const Space& space = schedule.formula.space;
  const Access& access = *schedule.formula.terms[*schedule.panel].access;
  // Narrow weights take longer to unpack than to load, so the CPU sees too slow a stream to run ahead of.
  const int waiting_rows = size_of(access.value.dtype()) * access.word_length < 4 ? 0 : kMostRowsThatWait;
  if (!access.packing || provably_at_most(space.rows, waiting_rows)) return;
  // Rows that only a run knows take a loop and divisions, which cost more than a single step does.
  if (steps == 1 && !space.rows.is_constant()) return;
  const Range block = share.block.value_or(share.rows);
  const double rows = std::min<double>(typical(space.rows), range_of(block.count).upper);
  const bool is_read_once =
      provably_at_most(space.rows, schedule.height) || (space.layers != 1 && 2 * rows >= typical(space.rows));
  if (!share.block && !is_read_once) return;

  Dim depth;
  Index start = step;
  for (const Loop& loop : std::span(schedule.loops).first(schedule.loops.size() - (schedule.panel_repeats > 1))) {
    depth = depth * loop.extent + value_at(loop.variable, step);
    start = with(start, loop.variable, 0);
  }
  // Memory is faster for several streams than for one, so each line fetched here is from a stream of its own.
  const std::int64_t element = size_of(access.value.dtype());
  const std::int64_t step_bytes = schedule.width() * element * access.word_length;
  const Dim lines_of_one_row = ceil_div(steps * height * step_bytes, kCacheLine);
  const Dim streams = space.rows.is_constant() ? ceil_div(lines_of_one_row, static_cast<std::int64_t>(rows))
                                               : frame.simplified(ceil_div(lines_of_one_row, block.count));
  const Dim panel_bytes = access.packing->strip_size(access.value.shape()) * schedule.vectors * element;
  const Dim stream_bytes = frame.simplified(ceil_div(panel_bytes, streams));
  const Dim per_row = frame.simplified(ceil_div(stream_bytes, block.count));
  const Dim per_step = frame.simplified(ceil_div(step_bytes * height, block.count * streams));
  const loop::Address panel = byte_address(frame, access, start);
  const Dim first = panel.offset + panel_bytes + (step[Space::kRow] - block.first) * per_row + depth * per_step;
  const auto fetch = [&](const Dim& stream) { frame.builder.prefetch({panel.base, first + stream * stream_bytes}); };
  if (!streams.is_constant()) return frame.builder.repeat(streams * min(space.rows - waiting_rows, 1), fetch);
  for (std::int64_t stream = 0; stream < streams.value(); ++stream) fetch(stream);
}

void prefetch_next_scales(Frame& frame, const Schedule& schedule, const Index& step, int vectors) {
  const Formula& formula = schedule.formula;
  for (const Term& term : formula.terms) {
    if (!term.access || !term.access->packing || &term == &formula.terms[*schedule.panel]) continue;
    const loop::Address first = byte_address(frame, *term.access, step);
    const Dim strip = term.access->packing->strip_size(term.access->value.shape()) * size_of(term.dtype);
    for (int vector = 0; vector < vectors; ++vector)
      frame.builder.prefetch({first.base, first.offset + strip * (schedule.vectors + vector)});
  }
}

void prefetch_epilogue(Frame& frame, const Schedule& schedule, const Index& corner, int height, int vectors) {
  const Formula& formula = schedule.formula;
  const bool gathers = formula.variable_count > Space::kFirstReduced + formula.reduced.size();
  if (gathers) return;
  std::vector<const Access*> accesses{&formula.written};
  for (const Term* term : formula.terms_under({formula.result})) {
    if (term->access) accesses.push_back(&*term->access);
  }
  for (const Access* access : accesses) {
    const std::int64_t element = size_of(access->value.dtype());
    if (frame.is_local(access->buffer) || typical(product(access->value.shape())) * element < kLeastFarBytes ||
        !mentions(access->offset, formula.space.row()) || slope(access->offset, formula.space.column()) != 1) {
      continue;
    }
    for (int row = 0; row < height; ++row) {
      const loop::Address first =
          byte_address(frame, *access, with(corner, formula.space.row(), corner[Space::kRow] + row));
      for (std::int64_t byte = 0; byte < element * schedule.lanes * vectors; byte += kCacheLine)
        frame.builder.prefetch({first.base, first.offset + byte});
    }
  }
}

}  // namespace kiln::lower
