// The contraction generator. A tile of results stays in registers for the whole reduction and goes through the epilogue
// there. What its rows or its vectors have in common is loaded once, which is all that tells a matmul or a convolution
// from a depthwise convolution or a pooling.
#include <algorithm>
#include <bit>
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"
#include "ops/reductions.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

/// Beyond this, the rows' addresses no longer fit in the integer registers.
constexpr int kMostRows = 12;
/// A set of the first level of the cache has room for only so many.
constexpr int kMostRowsInSet = 7;
constexpr int kMostVectors = 8;
/// The best few by their estimates, for a measurement to choose from.
constexpr std::size_t kTilesOffered = 6;
/// An innermost loop this short is a window's, whose neighbouring taps share loads once it is unrolled.
constexpr std::int64_t kMostTaps = 7;
/// From the second level of the cache, and from beyond it.
constexpr double kNearBytesPerCycle = 32;
constexpr double kFarBytesPerCycle = 8;
/// Loads run beside arithmetic, but not quite for free. This breaks ties in favour of square tiles.
constexpr double kLoadInterference = 0.1;

/// More so for each line that comes from the second level, which is busy with prefetches too. This favours high tiles.
constexpr double kMissInterference = 0.25;

// Choosing a tile.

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

/// What one step of the reduction costs, split by what the cost grows with.
struct StepCosts {
  double per_row = 0;      // loads that all vectors share
  double per_vector = 0;   // loads that all rows share
  double per_element = 0;  // loads of one accumulator's own
  double operations = 1;
  bool rows_collide = false;
};

StepCosts step_costs(const Formula& formula, int lanes) {
  StepCosts costs;
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (term->kind == Term::Kind::kApply) costs.operations += info(term->function).cost;
    if (!term->access) continue;
    const Access& access = *term->access;
    const double cycles = access_cycles(access, formula.space.column(), lanes);
    if (!mentions(access.offset, formula.space.column())) {
      costs.per_row += cycles;
      const std::optional<Dim> step = slope(access.offset, formula.space.row());
      costs.rows_collide = step && *step != 0 && exact_div(*step * size_of(term->dtype), kCacheWay);
    } else {
      (mentions(access.offset, formula.space.row()) ? costs.per_element : costs.per_vector) += cycles;
    }
  }
  return costs;
}

class TileModel {
 public:
  TileModel(const Schedule& schedule, const Target& target)
      : space_(schedule.formula.space),
        target_(target),
        lanes_(schedule.lanes),
        step_(step_costs(schedule.formula, lanes_)),
        depth_(typical(product(schedule.formula.reduced))),
        epilogue_(result_cycles(schedule.formula, space_.column(), lanes_)) {}

  bool fits(int height, int vectors) const {
    // The tail of an axis of unknown extent is done a vector at a time, and is least often there for a power of two.
    if (!space_.columns.is_constant() && !std::has_single_bit<unsigned>(vectors)) return false;
    if (height > range_of(space_.rows).upper || (vectors - 1) * lanes_ >= range_of(space_.columns).upper) return false;
    if (step_.rows_collide && height > kMostRowsInSet) return false;
    if (step_.per_element > 0 || step_.operations > 1) return height * vectors <= target_.vector_registers / 2;
    return height * vectors + (height > 1 ? vectors : 1) + 1 <= target_.vector_registers;
  }

  double tile_cycles(int height, int vectors) const {
    if (height == 0 || vectors == 0) return 0;
    const double elements = height * vectors;
    const double loads = height * step_.per_row + vectors * step_.per_vector + elements * step_.per_element;
    const double step_bytes = step_.per_vector > 0 ? vectors * lanes_ * 4.0 : 0;
    const bool near = step_bytes * depth_ <= target_.level2_bytes / 2.0;
    const double streaming = step_bytes / (near ? kNearBytesPerCycle : kFarBytesPerCycle);
    const double step =
        std::max({elements * step_.operations / kOperationsPerCycle, loads, streaming, kAccumulatorLatency});
    const double misses = step_bytes * depth_ > target_.level1_bytes / 2.0 ? step_bytes / kCacheLine : 0;
    return depth_ * (step + kLoadInterference * loads + kMissInterference * misses) + elements * epilogue_ +
           kSetupCycles + height;
  }

  double cycles(int height, int vectors) const {
    const double rows = typical(space_.rows);
    const double all_vectors = std::ceil(typical(space_.columns) / lanes_);
    const auto panel = [&](int count) {
      if (!space_.rows.is_constant()) return rows / height * tile_cycles(height, count);
      return std::floor(rows / height) * tile_cycles(height, count) + tile_cycles(std::fmod(rows, height), count);
    };
    if (!space_.columns.is_constant())
      return typical(space_.groups * space_.layers) * all_vectors / vectors * panel(vectors);
    // The zeros that fill up the last panel are fetched with it.
    const double filling_bytes =
        (std::ceil(all_vectors / vectors) * vectors - all_vectors) * lanes_ * 4 * depth_ / typical(space_.groups);
    return typical(space_.groups * space_.layers) *
           (std::floor(all_vectors / vectors) * panel(vectors) + panel(std::fmod(all_vectors, vectors)) +
            filling_bytes / kFarBytesPerCycle);
  }

 private:
  Space space_;
  const Target& target_;
  int lanes_;
  StepCosts step_;
  double depth_;
  double epilogue_;
};

void choose_tile(Schedule& schedule, const Target& target) {
  const TileModel model(schedule, target);
  std::vector<std::tuple<double, int, int>> tiles;
  for (int vectors = 1; vectors <= kMostVectors; ++vectors) {
    for (int height = 1; height <= kMostRows; ++height) {
      if (height * vectors == 1 || model.fits(height, vectors))
        tiles.emplace_back(model.cycles(height, vectors), vectors, height);
    }
  }
  std::ranges::sort(tiles);
  tiles.resize(std::min(tiles.size(), kTilesOffered));
  std::vector<std::string> names;
  for (const auto& [cycles, vectors, height] : tiles) names.push_back(cat(height, "x", vectors));
  std::tie(schedule.cycles, schedule.vectors, schedule.height) = tiles[decide(target, "tile", schedule, names)];
  schedule.tile_cycles = model.tile_cycles(schedule.height, schedule.vectors);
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
    if (schedule.panel || loops_.empty() || !loops_.back().extent.is_constant() ||
        loops_.back().extent.value() > kMostTaps)
      return;
    taps_ = loops_.back();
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

    for_each_step(builder_, loops_, corner, [&](const Index& step) { accumulate(tile, step); });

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

  void accumulate(const std::vector<Accumulator>& tile, const Index& step) {
    evaluator_.forget();
    if (schedule_.panel) prefetch(step);
    for (const Accumulator& accumulator : tile) {
      for (std::int64_t tap = 0; tap < taps_.extent.value(); ++tap) {
        const Point point = accumulator.at(with(step, taps_.variable, tap));
        builder_.write(accumulator.cell, evaluator_.accumulate(builder_.read(accumulator.cell), point));
      }
    }
  }

  /// Weights come from main memory. The tiles that go through one panel each fetch their part of the next.
  void prefetch(const Index& step) {
    const Term& term = formula_.terms[*schedule_.panel];
    const Access& access = *term.access;
    if (!access.packing || provably_at_most(formula_.space.rows, schedule_.height)) return;
    if (!share_.block && formula_.space.layers == 1) return;
    const Range block = share_.block.value_or(share_.rows);

    Dim depth;
    Index start = step;
    for (const Loop& loop : schedule_.loops) {
      depth = depth * loop.extent + (loop.variable.atom() ? step[loop.variable.atom()->number] : 0);
      start = with(start, loop.variable, 0);
    }
    const std::int64_t element = size_of(term.dtype);
    const Dim panel_bytes = access.packing->panel_size(access.value.shape()) * element;
    const Dim row_bytes = frame_.simplified(ceil_div(panel_bytes, block.count));
    const Dim step_bytes = frame_.simplified(ceil_div(schedule_.width() * element * schedule_.height, block.count));
    const loop::Address panel = evaluator_.address(access, {start});
    const Dim first =
        panel.offset * element + panel_bytes + (step[Space::kRow] - block.first) * row_bytes + depth * step_bytes;
    const double rows = std::min<double>(typical(formula_.space.rows), range_of(block.count).upper);
    for (int line = 0; line * kCacheLine * rows < schedule_.width() * element * schedule_.height; ++line)
      builder_.prefetch({panel.base, first + line * kCacheLine});
  }

  Frame& frame_;
  loop::Builder& builder_;
  const Schedule& schedule_;
  const Formula& formula_;
  const Share& share_;
  Evaluator evaluator_;
  std::span<const Loop> loops_;  // all but the taps
  Loop taps_{0, 1};              // unrolled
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
  Formula& formula = schedule.formula;
  schedule.lanes = lanes_for(formula, space.columns, problem.target);
  schedule.panel = find_panel(formula);
  schedule.strategy = schedule.panel ? "contraction" : formula.summands.size() == 2 ? "depthwise" : "pooling";

  const std::vector<int>& order = schedule.order = order_reduced_axes(formula, guide_of(formula, problem.plan));
  const std::optional<Packable> packable = find_packable(problem, formula, order);
  Access* packed = packable ? &*formula.terms[packable->term].access : nullptr;
  if (packed) packed->packing = packable->packing;
  choose_tile(schedule, problem.target);
  if (packed) {
    packed->packing->width = schedule.width();
    packed->offset = packed->packing->offset_of(packed->index, packed->value.shape());
  }
  schedule.loops = merge_loops(formula, order);
  return schedule;
}

}  // namespace kiln::lower
