// A small constant matrix along each of several axes. A tile is one vector of every layer. It is transformed an axis at
// a time, in straight code that has no product with a zero or a one.

#include <algorithm>
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"
#include "support/error.h"

namespace kiln::lower {
namespace {

using loop::Register;
using Registers = std::vector<Register>;

/// One row of `matrix` times `x`.
Register combine(loop::Builder& builder, const Tensor& matrix, std::int64_t row, const Registers& x) {
  std::vector<std::pair<double, Register>> terms;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (const double weight = matrix.float_at(row * x.size() + i); weight != 0) terms.emplace_back(weight, x[i]);
  }
  const auto one = std::ranges::find(terms, 1.0, &std::pair<double, Register>::first);
  if (one != terms.end()) std::iter_swap(terms.begin(), one);
  const auto constant = [&](double value) {
    return builder.constant(Tensor::of_floats(x[0].type.dtype, {}, {&value, 1}));
  };
  Register total;
  for (const auto& [weight, operand] : terms) {
    if (!total) {
      total = weight == 1 ? operand : builder.apply(Function::kMul, {operand, constant(weight)});
    } else if (std::abs(weight) == 1) {
      total = builder.apply(weight > 0 ? Function::kAdd : Function::kSub, {total, operand});
    } else {
      total = builder.multiply_add(operand, constant(weight), total);
    }
  }
  return total ? total : constant(0);
}

class SeparableEmitter {
 public:
  SeparableEmitter(Frame& frame, const Schedule& schedule)
      : builder_(frame.builder),
        formula_(schedule.formula),
        matrix_(*formula_.factor),
        evaluator_(frame, formula_, formula_.space.column(), schedule.lanes) {}

  void emit(const Point& corner) {
    evaluator_.forget();
    const Registers outputs = transformed(corner, 0);
    for (std::size_t layer = 0; layer < outputs.size(); ++layer) {
      write({with(corner.coordinates, formula_.space.layer(), static_cast<std::int64_t>(layer)), corner.mask,
             outputs[layer]});
    }
  }

 private:
  /// The inputs at `point`, whose reduced axes before `axis` are set, transformed along the others.
  Registers transformed(const Point& point, int axis) {
    if (axis == formula_.reduced.size()) return evaluator_.evaluate({formula_.summands[0]}, point);
    std::vector<Registers> lines;
    for (std::int64_t input = 0; input < matrix_.shape()[1]; ++input) {
      const Registers inner =
          transformed({with(point.coordinates, formula_.reduced_variable(axis), input), point.mask}, axis + 1);
      lines.resize(inner.size());
      for (std::size_t i = 0; i < inner.size(); ++i) lines[i].push_back(inner[i]);
    }
    Registers outputs(matrix_.shape()[0] * lines.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      for (std::int64_t row = 0; row < matrix_.shape()[0]; ++row)
        outputs[row * lines.size() + i] = combine(builder_, matrix_, row, lines[i]);
    }
    return outputs;
  }

  void write(const Point& point) {
    Dim room = 1;
    for (const Dim& bound : formula_.bounds) room = min(room, value_at(bound, point.coordinates));
    if (room == 1) return evaluator_.write(point);
    builder_.branch(builder_.apply(Function::kLess, {builder_.integer(0), builder_.value(room)}), [&] {
      evaluator_.forget();
      evaluator_.write(point);
      evaluator_.forget();
    });
  }

  loop::Builder& builder_;
  const Formula& formula_;
  const Tensor& matrix_;
  Evaluator evaluator_;
};

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  SeparableEmitter tile(frame, schedule);
  const Space& space = schedule.formula.space;
  frame.builder.repeat(share.rows.count, [&](const Dim& row) {
    for_each_panel(frame.builder, share.columns, space.columns, schedule.lanes, 1, [&](const Panel& panel) {
      Index corner{share.group, share.rows.first + row, panel.range.first};
      corner.resize(schedule.formula.variable_count);
      tile.emit({corner, panel.last_mask});
    });
  });
}

}  // namespace

std::optional<Schedule> schedule_separable(const Problem& problem) {
  const Value anchor = problem.stage.anchor;
  const std::int64_t axes = anchor->operands[1].rank() / 2;
  const auto first_layer = anchor.shape().end() - 1 - axes;
  Space space{1, product({anchor.shape().begin(), first_layer}), anchor.dim(-1),
              product({first_layer, first_layer + axes})};
  if (problem.space) {
    if (problem.space->columns != space.row_size()) return std::nullopt;
    std::tie(space.groups, space.rows) = std::tie(problem.space->groups, problem.space->rows);
  }
  Schedule schedule{"winograd transform", emit, make_formula(problem.plan, problem.stage, space)};
  const Formula& formula = schedule.formula;

  if (std::ranges::any_of(formula.bounds, [&](const Dim& bound) { return mentions(bound, space.column()); }))
    bug("a crop cuts through the vectors of a transform");
  schedule.lanes = lanes_for(formula, space.columns, problem.target);
  const double input = term_cycles(formula, {formula.summands[0]}, space.column(), schedule.lanes) + axes;
  schedule.tile_cycles = kSetupCycles + typical(product(formula.reduced)) * input +
                         typical(space.layers) * result_cycles(formula, space.column(), schedule.lanes);
  schedule.cycles =
      schedule.tile_cycles * typical(space.groups * space.rows) * std::ceil(typical(space.columns) / schedule.lanes);
  return schedule;
}

}  // namespace kiln::lower
