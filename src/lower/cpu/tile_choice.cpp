#include "lower/cpu/tile_choice.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lower/access.h"
#include "lower/cpu/costs.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

/// Beyond this, the rows' addresses no longer fit in the integer registers.
constexpr int kMostRows = 12;
/// A set of the first level of the cache has room for only so many.
constexpr int kMostRowsInSet = 7;
constexpr int kMostVectors = 8;
/// LLVM spills in an unrolled loop that leaves it no register to spare.
constexpr double kUsableRegisters = 15.0 / 16;
constexpr double kMostTemporaries = 5;
/// The best few by their estimates, for a measurement to choose from.
constexpr std::size_t kTilesOffered = 6;
/// From the second level of the cache, and from beyond it.
constexpr double kNearBytesPerCycle = 32;
constexpr double kFarBytesPerCycle = 8;
/// Loads run beside arithmetic, but not quite for free. This breaks ties in favour of square tiles.
constexpr double kLoadInterference = 0.3;
/// More so for each line that comes from the second level, which is busy with prefetches too. This favours high tiles.
constexpr double kMissInterference = 0.25;

/// For the end of a row of a sparse matrix, which the CPU does not foresee.
constexpr double kSegmentCycles = 30;

/// What one step of the reduction costs, split by what the cost grows with.
struct StepCosts {
  double per_row = 0;         // loads that all vectors share
  double per_vector = 0;      // loads that all rows share
  double per_element = 0;     // loads of one accumulator's own
  double operations = 1;      // for each accumulator
  double row_operations = 0;  // that all vectors share
  double vector_operations = 0;
  bool rows_collide = false;
};

/// The instructions that add to an accumulator.
double accumulation_cost(const Formula& formula, const Target& target) {
  if (!formula.dot) return 1;
  switch (*formula.dot) {
    case loop::Dot::kMixedBytes:
    case loop::Dot::kSignedBytes: return 1;
    case loop::Dot::kSmallBytes: return 3;
    case loop::Dot::kShorts: return target.byte_dot == ByteDot::kMixed ? 1 : 2;
    default: return target.counts_bits ? 3 : 10;
  }
}

StepCosts step_costs(const Schedule& schedule, const Target& target) {
  const Formula& formula = schedule.formula;
  const int lanes = schedule.lanes;
  const auto varying_along = [&](const Dim& variable) {
    return formula.varying_terms([&](const Dim& dim) { return mentions(dim, variable); });
  };
  const std::vector<bool> by_row = varying_along(formula.space.row());
  const std::vector<bool> by_column = varying_along(formula.space.column());
  StepCosts costs{.operations = accumulation_cost(formula, target)};
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (const std::size_t i = term - formula.terms.data();
        term->kind == Term::Kind::kApply && (by_row[i] || by_column[i])) {
      (!by_column[i] ? costs.row_operations
       : by_row[i]   ? costs.operations
                     : costs.vector_operations) += info(term->function).cost;
    }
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
        step_(step_costs(schedule, target)),
        depth_(schedule.formula.steps()),
        lane_bytes_(schedule.panel ? size_of(schedule.formula.terms[*schedule.panel].dtype) *
                                         double(schedule.formula.word_length) / schedule.panel_repeats
                                   : 4),
        has_dot_(schedule.formula.dot),
        is_sparse_(!schedule.formula.segment.empty()),
        epilogue_(result_cycles(schedule.formula, space_.column(), lanes_)) {}

  bool fits(int height, int vectors) const {
    // The tail of an axis of unknown extent is done a vector at a time, and is least often there for a power of two.
    if (!space_.columns.is_constant() && !std::has_single_bit<unsigned>(vectors)) return false;
    if (height > range_of(space_.rows).upper || (vectors - 1) * lanes_ >= range_of(space_.columns).upper) return false;
    if (step_.rows_collide && height > kMostRowsInSet) return false;
    if (step_.per_element > 0 || (step_.operations > 1 && !has_dot_))
      return height * vectors <= target_.vector_registers / 2;
    // Arithmetic on the way to the accumulators needs registers of its own, and so do its constants.
    const double extra = step_.operations - 1 + step_.row_operations + step_.vector_operations;
    const double temporaries = 1 + std::min(extra, kMostTemporaries) - (extra > 0);
    return height * vectors + (height > 1 ? vectors : 1) + temporaries <= kUsableRegisters * target_.vector_registers;
  }

  double tile_cycles(int height, int vectors) const {
    if (height == 0 || vectors == 0) return 0;
    const double elements = height * vectors;
    const double shared_loads = height * step_.per_row + vectors * step_.per_vector;
    const double loads = shared_loads + elements * step_.per_element;
    const double step_bytes = step_.per_vector > 0 ? vectors * lanes_ * lane_bytes_ : 0;
    const bool near = step_bytes * depth_ <= target_.level2_bytes / 2.0;
    const double streaming = step_bytes / (near ? kNearBytesPerCycle : kFarBytesPerCycle);
    const double operations =
        elements * step_.operations + height * step_.row_operations + vectors * step_.vector_operations;
    const double step = std::max({operations / kOperationsPerCycle, loads, streaming, kAccumulatorLatency});
    const double misses = is_sparse_ || step_bytes * depth_ > target_.level1_bytes / 2.0 ? step_bytes / kCacheLine : 0;
    return depth_ * (step + kLoadInterference * shared_loads + kMissInterference * misses) + elements * epilogue_ +
           kSetupCycles + height + (is_sparse_ ? kSegmentCycles : 0);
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
    return typical(space_.groups * space_.layers) *
           (std::floor(all_vectors / vectors) * panel(vectors) + panel(std::fmod(all_vectors, vectors)));
  }

 private:
  Space space_;
  const Target& target_;
  int lanes_;
  StepCosts step_;
  double depth_;
  double lane_bytes_;  // of the panel, in a step
  bool has_dot_;
  bool is_sparse_;
  double epilogue_;
};

}  // namespace

void choose_tile(Schedule& schedule, const Target& target) {
  // Where an integer addition is an instruction of its own, LLVM regroups those of neighbouring steps, and spills.
  const bool adds_apart =
      schedule.formula.dot ? accumulation_cost(schedule.formula, target) > 1 : is_integer(schedule.formula.total_type);
  schedule.unrolled_steps = adds_apart ? 1 : target.unrolled_steps;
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

}  // namespace kiln::lower
