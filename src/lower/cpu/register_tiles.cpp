// The contraction generator. A tile of results stays in registers for the whole reduction and goes through the epilogue
// there. What its rows or its vectors have in common is loaded once, which is all that tells a matmul or a convolution
// from a depthwise convolution or a pooling.
#include <algorithm>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/prefetch.h"
#include "lower/cpu/schedule.h"
#include "lower/cpu/tile_choice.h"
#include "ops/reductions.h"

namespace kiln::lower {
namespace {

/// An innermost loop this short is a window's, whose neighbouring taps share loads once it is unrolled.
constexpr std::int64_t kMostTaps = 7;
/// Unrolling a shorter loop of a product makes LLVM keep what neighbouring rows both load, and spill.
constexpr int kLeastStepsToUnroll = 16;

// Finding the axes.

/// Columns are the last axis. Rows are as many axes before it as leave the columns' operand the same, or else one. If
/// there are such axes only further out, those in between are the layers.
Space natural_space(Value anchor) {
  const Shape& shape = anchor.shape();
  const std::int64_t column = column_axis(shape);
  if (column < 0) return {1, 1, 1};
  std::int64_t first_layer = column;
  std::int64_t first_row = std::max<std::int64_t>(column_axis({shape.begin(), shape.begin() + column}), 0);
  if (anchor->is(Primitive::kContract)) {
    const ops::Einsum spec = ops::Einsum::of(anchor.node());
    const auto has = [&](const std::string& labels, std::int64_t axis) {
      return shape[axis] != 1 && labels.find(spec.result[axis]) != std::string::npos;
    };
    if (has(spec.left, column) != has(spec.right, column)) {
      const std::string& labels = has(spec.left, column) ? spec.left : spec.right;
      while (first_layer > 0 && (shape[first_layer - 1] == 1 || has(labels, first_layer - 1))) --first_layer;
      if (first_layer == 0) first_layer = column;
      for (first_row = first_layer; first_row > 0 && !has(labels, first_row - 1);) --first_row;
    }
  }
  const auto size = [&](std::int64_t first, std::int64_t end) {
    return product({shape.begin() + first, shape.begin() + end});
  };
  return {size(0, first_row), size(first_row, first_layer), shape[column], size(first_layer, column)};
}

/// The weight that is an operand of the contraction itself and runs along its columns, with a layout for it.
struct Packable {
  int term;
  Packing packing;
};

std::optional<Packable> find_packable(const Problem& problem, const Formula& formula, const std::vector<int>& order) {
  const Dim column = formula.space.column();
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (!term->access || problem.plan.buffers[term->access->buffer].kind != Buffer::Kind::kWeight) continue;
    const Index& index = term->access->index;
    if (formula.summands.size() != 2 || !column.atom() || std::ranges::count(index, column) != 1) continue;
    Packing packing{.column_axis = std::ranges::find(index, column) - index.begin()};
    if (term->access->value.dim(packing.column_axis) != formula.space.columns) continue;
    for (const int axis : order) {
      const auto found = std::ranges::find(index, formula.reduced_variable(axis));
      if (found != index.end() && found->atom()) packing.depth_axes.push_back(found - index.begin());
    }
    for (std::int64_t axis = 0; axis < index.size(); ++axis) {
      if (axis != packing.column_axis && !std::ranges::count(packing.depth_axes, axis))
        packing.batch_axes.push_back(axis);
    }
    if (std::ranges::none_of(packing.batch_axes, [&](std::int64_t axis) { return mentions(index[axis], column); })) {
      return Packable{static_cast<int>(term - formula.terms.data()), packing};
    }
  }
  return std::nullopt;
}

/// The first load that varies from row to row, or else the first.
const Access* guide_of(const Formula& formula, const Plan& plan) {
  const Access* guide = nullptr;
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (!term->access) continue;
    if (plan.buffers[term->access->buffer].kind != Buffer::Kind::kWeight) return &*term->access;
    if (!guide) guide = &*term->access;
  }
  return guide;
}

std::optional<int> find_panel(const Formula& formula) {
  std::optional<int> panel;
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (!term->access || !mentions(term->access->offset, formula.space.column())) continue;
    if (panel || formula.summands.size() != 2 || mentions(term->access->offset, formula.space.row())) return {};
    panel = term - formula.terms.data();
  }
  return panel;
}

// Emitting a tile.

class TileEmitter {
 public:
  TileEmitter(Frame& frame, const Schedule& schedule, const Share& share)
      : frame_(frame),
        builder_(frame.builder),
        schedule_(schedule),
        formula_(schedule.formula),
        share_(share),
        evaluator_(frame, formula_, formula_.space.column(), schedule.lanes),
        loops_(schedule.loops) {
    if (loops_.empty()) return;
    const Dim& extent = loops_.back().extent;
    if (!schedule.panel && !(extent.is_constant() && extent.value() <= kMostTaps)) return;
    innermost_ = loops_.back();
    loops_ = loops_.first(loops_.size() - 1);
  }

  void emit(const Dim& layer, const Dim& row, int height, const Panel& panel) {
    Index corner{share_.group, row, panel.range.first, layer};
    corner.resize(formula_.variable_count);
    // In the order that keeps fewest loads alive: a matmul holds a row of the panel, a window its taps.
    std::vector<Accumulator> tile;
    for (int n = 0; n < height * panel.vectors; ++n) {
      const int i = schedule_.panel ? n / panel.vectors : n % height;
      const int j = schedule_.panel ? n % panel.vectors : n / height;
      tile.push_back({i, j * schedule_.lanes, panel.mask(j), builder_.cell(evaluator_.identity())});
    }

    if (schedule_.panel) prefetch_epilogue(frame_, schedule_, corner, height, panel.vectors);
    for_each_step(builder_, loops_, corner,
                  [&](const Index& step) { schedule_.panel ? multiply(tile, height, step) : slide(tile, step); });

    evaluator_.forget();
    for (const Accumulator& accumulator : tile) {
      Point point = accumulator.at(corner);
      point.accumulator = builder_.read(accumulator.cell);
      evaluator_.write(point);
    }
  }

 private:
  struct Accumulator {
    int row;
    int column;
    loop::Register mask;
    loop::Cell cell;

    Point at(Index corner) const {
      corner[Space::kRow] = corner[Space::kRow] + row;
      corner[Space::kColumn] = corner[Space::kColumn] + column;
      return {std::move(corner), mask};
    }
  };

  void accumulate(const Accumulator& accumulator, const Index& step, const Dim& innermost) {
    const Point point = accumulator.at(with(step, innermost_.variable, innermost));
    builder_.write(accumulator.cell, evaluator_.accumulate(builder_.read(accumulator.cell), point));
  }

  /// The innermost loop of a window.
  void slide(const std::vector<Accumulator>& tile, const Index& step) {
    evaluator_.forget();
    for (const Accumulator& accumulator : tile) {
      for (std::int64_t tap = 0; tap < innermost_.extent.value(); ++tap) accumulate(accumulator, step, tap);
    }
  }

  /// The innermost loop of a product.
  void multiply(const std::vector<Accumulator>& tile, int height, const Index& step) {
    const auto steps = [&](const Dim& first, int count) {
      prefetch_next_panel(frame_, schedule_, share_, with(step, innermost_.variable, first), height, count);
      for (int i = 0; i < count; ++i) {
        evaluator_.forget();
        for (const Accumulator& accumulator : tile) accumulate(accumulator, step, first + i);
      }
    };
    const Dim& extent = innermost_.extent;
    const int unrolled = typical(extent) < kLeastStepsToUnroll ? 1 : schedule_.unrolled_steps;
    const Dim whole = floor_div(extent, unrolled);
    builder_.repeat(whole, [&](const Dim& i) { steps(i * unrolled, unrolled); });
    builder_.repeat(extent - whole * unrolled, [&](const Dim& i) { steps(whole * unrolled + i, 1); });
  }

  Frame& frame_;
  loop::Builder& builder_;
  const Schedule& schedule_;
  const Formula& formula_;
  const Share& share_;
  Evaluator evaluator_;
  std::span<const Loop> loops_;  // all but the innermost
  Loop innermost_{0, 1};         // unrolled
};

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  TileEmitter tile(frame, schedule, share);
  const auto panels = [&](const std::function<void(const Panel&)>& body) {
    for_each_panel(frame.builder, share.columns, schedule.formula.space.columns, schedule.lanes, schedule.vectors,
                   body);
  };
  const auto runs = [&](const std::function<void(const Dim&, int)>& body) {
    for_each_run(frame.builder, share.rows, share.row_counts, schedule.height, body);
  };
  frame.builder.repeat(share.layers.count, [&](const Dim& i) {
    const Dim layer = share.layers.first + i;
    if (schedule.panel) {
      panels(
          [&](const Panel& panel) { runs([&](const Dim& row, int height) { tile.emit(layer, row, height, panel); }); });
    } else {
      runs([&](const Dim& row, int height) {
        panels([&](const Panel& panel) { tile.emit(layer, row, height, panel); });
      });
    }
  });
}

}  // namespace

std::optional<Schedule> schedule_register_tiles(const Problem& problem) {
  if (!problem.stage.anchor) return std::nullopt;
  Space space = natural_space(problem.stage.anchor);
  if (problem.space) {
    if (problem.space->columns != space.row_size()) return std::nullopt;
    std::tie(space.groups, space.rows) = std::tie(problem.space->groups, problem.space->rows);
  }

  Schedule schedule{.emit = emit, .formula = make_formula(problem.plan, problem.stage, space)};
  schedule.unrolled_steps = problem.target.unrolled_steps;
  Formula& formula = schedule.formula;
  schedule.lanes = lanes_for(formula, space.columns, problem.target);
  schedule.panel = find_panel(formula);
  schedule.strategy = schedule.panel ? "contraction" : formula.summands.size() == 2 ? "depthwise" : "pooling";

  const std::vector<int>& order = schedule.order = order_reduced_axes(formula, guide_of(formula, problem.plan));
  const std::optional<Packable> packable = find_packable(problem, formula, order);
  Access* packed = packable ? &*formula.terms[packable->term].access : nullptr;
  if (packed) {
    packed->packing = packable->packing;
    packed->packing->width = schedule.lanes;
    packed->offset = packed->packing->offset_of(packed->index, packed->value.shape());
  }
  choose_tile(schedule, problem.target);
  schedule.loops = merge_loops(formula, order);
  return schedule;
}

}  // namespace kiln::lower
