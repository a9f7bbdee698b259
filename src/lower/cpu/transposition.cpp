// Stages that read along one axis and write along another. A square is computed in vectors along its rows, turned over
// in registers, and stored in vectors along its columns.
#include <algorithm>
#include <bit>
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"

namespace kiln::lower {
namespace {

/// As many perfect shuffles as an index has bits swap the index of a vector with that of a lane.
std::vector<loop::Register> turn_over(loop::Builder& builder, std::vector<loop::Register> square) {
  const int size = square.size();
  for (int done = 1; done < size; done *= 2) {
    std::vector<loop::Register> next;
    for (int i = 0; i < size; ++i) {
      Ints picks;
      for (int lane = 0; lane < size; ++lane) picks.push_back(i % 2 * size / 2 + lane / 2 + lane % 2 * size);
      next.push_back(builder.shuffle(square[i / 2], square[i / 2 + size / 2], picks));
    }
    square = std::move(next);
  }
  return square;
}

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  loop::Builder& builder = frame.builder;
  const Formula& formula = schedule.formula;
  const int size = schedule.lanes;
  Evaluator reader(frame, formula, formula.space.row(), size);
  Evaluator writer(frame, formula, formula.space.column(), size);
  const auto at = [&](const Dim& row, const Dim& column, loop::Register mask) {
    Index coordinates{share.group, row, column};
    coordinates.resize(formula.variable_count);
    return Point{coordinates, mask};
  };
  for_each_panel(builder, share.rows, formula.space.rows, size, 1, [&](const Panel& rows) {
    for_each_panel(builder, share.columns, formula.space.columns, size, 1, [&](const Panel& columns) {
      reader.forget();
      std::vector<loop::Register> square;
      for (int j = 0; j < size; ++j) {
        const Dim column = columns.range.first + min(j, columns.range.count - 1);
        square.push_back(
            builder.splat(reader.evaluate({formula.result}, at(rows.range.first, column, rows.last_mask))[0], size));
      }
      square = turn_over(builder, square);
      for (int i = 0; i < size; ++i) {
        builder.branch(builder.apply(Function::kLess, {builder.integer(i), builder.value(rows.range.count)}), [&] {
          writer.write(square[i], at(rows.range.first + i, columns.range.first, columns.last_mask));
        });
      }
    });
  });
}

/// Whether all that the stage loads runs straight on along the axes from `first` to `last`, the last of which is short.
bool lie_together(const Problem& problem, const Shape& shape, std::int64_t first, std::int64_t last) {
  if (!is_static(shape) || shape[last].value() * 4 >= problem.target.vector_bytes) return false;
  const auto [from, to] = std::pair(shape.begin() + first, shape.begin() + last + 1);
  const Space space{product({shape.begin(), from}), product({from, to}), product({to, shape.end()})};
  if (!space.row().atom()) return false;
  return std::ranges::all_of(make_formula(problem.plan, problem.stage, space).terms, [&](const Term& term) {
    return !term.access || slope(term.access->offset, space.row()) == 1;
  });
}

}  // namespace

std::optional<Schedule> schedule_transposition(const Problem& problem) {
  if (problem.space || !problem.stage.is_elementwise()) return std::nullopt;
  const Shape& shape = domain_of(problem.stage);
  std::optional<Schedule> best;
  for (std::int64_t axis = 0; axis < column_axis(shape); ++axis) {
    if (shape[axis] == 1) continue;
    // Short axes, such as a filter's, fill a vector only together.
    std::int64_t first = axis;
    while (first > 0 && lie_together(problem, shape, first - 1, axis)) --first;
    const Space space{product({shape.begin(), shape.begin() + first}),
                      product({shape.begin() + first, shape.begin() + axis + 1}),
                      product({shape.begin() + axis + 1, shape.end()})};
    Schedule schedule{"transposition", emit, make_formula(problem.plan, problem.stage, space)};
    const Formula& formula = schedule.formula;
    const int size =
        std::max(lanes_for(formula, space.rows, problem.target), lanes_for(formula, space.columns, problem.target));
    if (!space.row().atom() || !space.column().atom()) continue;
    schedule.lanes = schedule.height = size;
    schedule.tile_cycles =
        kSetupCycles + size * (term_cycles(formula, {formula.result}, space.row(), size) +
                               std::bit_width<unsigned>(size) + access_cycles(formula.written, space.column(), size));
    schedule.cycles = schedule.tile_cycles * typical(space.groups) * std::ceil(typical(space.rows) / size) *
                      std::ceil(typical(space.columns) / size);
    if (!best || schedule.cycles < best->cycles) best = std::move(schedule);
  }
  return best;
}

}  // namespace kiln::lower
