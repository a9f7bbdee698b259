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
#include "ops/views.h"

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
  if (anchor->is(Primitive::kSparseProduct)) return {shape[0] * shape[1], shape[2], shape[3]};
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

/// A layout for a weight that a contraction reads along its columns.
std::optional<Packing> packing_for(const Access& access, const Schedule& schedule) {
  const Formula& formula = schedule.formula;
  const Dim column = formula.space.column();
  const Index& index = access.index;
  if (formula.summands.size() != 2 || !formula.segment.empty() || !column.atom() ||
      std::ranges::count(index, column) != 1)
    return std::nullopt;
  Packing packing{.column_axis = std::ranges::find(index, column) - index.begin(), .width = schedule.lanes};
  if (access.value.dim(packing.column_axis) != formula.space.columns) return std::nullopt;

  Ints rest = ops::axes_between(0, std::ssize(index));
  std::erase(rest, packing.column_axis);
  const auto take = [&](int reduced, Ints& axes) {
    const auto found =
        std::ranges::find(rest, formula.reduced_variable(reduced), [&](std::int64_t axis) { return index[axis]; });
    if (found == rest.end() || !index[*found].atom()) return;
    axes.push_back(*found);
    rest.erase(found);
  };
  for (const int axis : schedule.order) take(axis, packing.depth_axes);
  if (access.word_length > 1) take(formula.reduced.size() - 1, packing.word_axes);
  packing.batch_axes = rest;
  if (std::ranges::any_of(rest, [&](std::int64_t axis) { return mentions(index[axis], column); })) return std::nullopt;
  return packing;
}

void pack_weights(Schedule& schedule, const Plan& plan) {
  Formula& formula = schedule.formula;
  for (const Term* term : formula.terms_under(formula.summands)) {
    std::optional<Access>& access = formula.terms[term - formula.terms.data()].access;
    if (!access) continue;
    if (const auto& own = plan.places.at(access->value).packing; own && own->first.width == schedule.lanes)
      access->packing = own->first;
    if (plan.buffers[access->buffer].kind != Buffer::Kind::kWeight) continue;
    access->packing = packing_for(*access, schedule);
    if (access->packing) access->offset = access->packing->offset_of(access->index, access->value.shape());
  }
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

/// Of several loads along the columns, such as a weight and its scales, the largest.
std::optional<int> find_panel(const Formula& formula) {
  if (formula.summands.size() != 2 || !formula.segment.empty()) return std::nullopt;
  const Term* panel = nullptr;
  const auto size = [](const Term* term) { return typical(product(term->access->value.shape())); };
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (!term->access || !mentions(term->access->offset, formula.space.column())) continue;
    if (mentions(term->access->offset, formula.space.row())) return std::nullopt;
    if (!panel || size(term) > size(panel)) panel = term;
  }
  return panel ? std::optional<int>(panel - formula.terms.data()) : std::nullopt;
}

/// The extent of the innermost loop, if that is short and only takes apart what the panel has loaded.
int count_panel_repeats(const Schedule& schedule) {
  if (!schedule.panel || schedule.loops.size() < 2) return 1;
  const auto& [variable, extent] = schedule.loops.back();
  const bool repeats = !mentions(schedule.formula.terms[*schedule.panel].access->offset, variable);
  return repeats && extent.is_constant() && extent.value() <= kMostTaps ? std::max<int>(extent.value(), 1) : 1;
}

/// Takes a weight's scale out of the innermost loop, if it is the same all through that and there are registers to
/// spare.
void hoist_scale(Schedule& schedule, const Target& target) {
  Formula& formula = schedule.formula;
  if (!schedule.panel || schedule.loops.empty() || 3 * schedule.height * schedule.vectors > target.vector_registers)
    return;
  const auto inner = std::span(schedule.loops).last(schedule.panel_repeats > 1 ? 2 : 1);
  const std::vector<bool> varying = formula.varying_terms([&](const Dim& dim) {
    return std::ranges::any_of(inner, [&](const Loop& loop) { return mentions(dim, loop.variable); });
  });
  for (int& summand : formula.summands) {
    const Term& term = formula.terms[summand];
    if (term.kind != Term::Kind::kApply || term.function != Function::kMul || varying[term.operands[1]]) continue;
    const std::optional<Access>& scale = formula.terms[term.operands[1]].access;
    if (!scale || !scale->packing || formula.block_scale) continue;
    formula.block_scale = term.operands[1];
    summand = term.operands[0];
  }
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
    if (schedule.panel_repeats > 1) {
      repeats_ = loops_.back();
      loops_ = loops_.first(loops_.size() - 1);
    }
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
      const bool by_rows = schedule_.panel || !formula_.segment.empty();
      const int i = by_rows ? n / panel.vectors : n % height;
      const int j = by_rows ? n % panel.vectors : n / height;
      tile.push_back({i, j * schedule_.lanes, panel.mask(j), builder_.cell(evaluator_.identity())});
    }

    if (schedule_.panel) prefetch_epilogue(frame_, schedule_, corner, height, panel.vectors);
    for_each_in_segment(corner, [&](const Index& start) {
      for_each_step(builder_, loops_, start, [&](const Index& step) {
        schedule_.panel ? multiply_block(tile, height, step) : slide(tile, step);
      });
    });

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

  /// The outermost loop of a sparse product. Any other reduction is one segment.
  void for_each_in_segment(const Index& corner, const std::function<void(const Index&)>& body) {
    if (formula_.segment.empty()) return body(corner);
    evaluator_.forget();
    const std::vector<loop::Register> ends = evaluator_.evaluate(formula_.segment, {corner});
    const Dim& all = formula_.reduced[0];
    const Dim first = builder_.variable(ends[0], all + 1);
    const Dim count = builder_.variable(builder_.apply(Function::kSub, {ends[1], ends[0]}), all + 1);
    builder_.repeat(count, [&](const Dim& i) { body(with(corner, formula_.reduced_variable(0), first + i)); });
  }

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

  /// Sums a block by itself, so that its scale is applied once.
  void multiply_block(const std::vector<Accumulator>& tile, int height, const Index& step) {
    const Index first = with(step, innermost_.variable, 0);
    prefetch_next_scales(frame_, schedule_, first, std::ssize(tile) / height);
    if (!formula_.block_scale) return multiply(tile, height, step);
    std::vector<Accumulator> block = tile;
    for (Accumulator& accumulator : block) accumulator.cell = builder_.cell(evaluator_.identity());
    multiply(block, height, step);
    evaluator_.forget();
    for (std::size_t i = 0; i < tile.size(); ++i) {
      const loop::Register scale = evaluator_.evaluate({*formula_.block_scale}, tile[i].at(first))[0];
      const loop::Register sum = builder_.read(block[i].cell);
      builder_.write(tile[i].cell, builder_.multiply_add(sum, scale, builder_.read(tile[i].cell)));
    }
  }

  /// The innermost loop of a product.
  void multiply(const std::vector<Accumulator>& tile, int height, const Index& step) {
    const auto steps = [&](const Dim& first, int count) {
      prefetch_next_panel(frame_, schedule_, share_, with(step, innermost_.variable, first), height, count);
      for (int i = 0; i < count; ++i) {
        evaluator_.forget();
        for (std::int64_t part = 0; part < repeats_.extent.value(); ++part) {
          for (const Accumulator& accumulator : tile)
            accumulate(accumulator, with(step, repeats_.variable, part), first + i);
        }
      }
    };

    const Dim& extent = innermost_.extent;
    const int unrolled =
        typical(extent) < kLeastStepsToUnroll ? 1 : std::max(schedule_.unrolled_steps / schedule_.panel_repeats, 1);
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
  Loop repeats_{0, 1};           // within each of its steps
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
    // All the rows of a tile must be in one segment.
    const bool is_sparse = problem.stage.anchor->is(Primitive::kSparseProduct);
    if (problem.space->columns != space.row_size() || (is_sparse && problem.space->rows != space.rows))
      return std::nullopt;
    std::tie(space.groups, space.rows) = std::tie(problem.space->groups, problem.space->rows);
  }

  Schedule schedule{.emit = emit, .formula = make_formula(problem.plan, problem.stage, space)};

  Formula& formula = schedule.formula;
  schedule.lanes = lanes_for(formula, space.columns, problem.target);
  schedule.panel = find_panel(formula);
  schedule.strategy = schedule.panel ? "contraction" : formula.summands.size() == 2 ? "depthwise" : "pooling";

  if (!formula.segment.empty()) schedule.strategy = "sparse";

  schedule.order = order_reduced_axes(formula, guide_of(formula, problem.plan));
  pack_weights(schedule, problem.plan);
  schedule.loops = merge_loops(formula, schedule.order);
  schedule.panel_repeats = count_panel_repeats(schedule);
  choose_tile(schedule, problem.target);
  hoist_scale(schedule, problem.target);
  return schedule;
}

}  // namespace kiln::lower
