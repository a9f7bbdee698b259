// Contractions, in tiles that a group shares.
//
// A step of the sum puts a slab of each operand in shared memory, with a line for each row and for each column, while
// the next slabs are on their way from global memory. The totals go through shared memory too, so the epilogue is one
// loop that stores in order, whoever computed them.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/estimates.h"
#include "lower/gpu/schedule.h"
#include "ops/views.h"

namespace kiln::lower::gpu {
namespace {

using enum Function;

/// The words of a line. A word is one element, or two of 16 bits.
constexpr std::int64_t kSlabWords = 16;
/// Without tensor cores, threads stand in a square.
constexpr std::int64_t kSide = 16;
constexpr std::int64_t kLongestSide = 64;
/// With them, each of the eight warps needs a block of 16 by 8.
constexpr std::int64_t kLeastArea = 1024;
/// Tiles shrink until there is one for each multiprocessor of a large GPU.
constexpr double kTasksWanted = 128;
/// With fewer rows or columns, most of a tile would be padding.
constexpr double kLeastReuse = 6;

/// Lines start in different banks: for threads that read one word of each line, or four.
std::int64_t pitch_of(const Schedule& schedule) { return kSlabWords + (schedule.tensor_type ? 4 : 1); }

class TileEmitter {
 public:
  TileEmitter(Frame& frame, const Schedule& schedule, const Share& tile)
      : frame_(frame),
        builder_(frame.builder),
        schedule_(schedule),
        formula_(schedule.formula),
        tile_(tile),
        depth_(formula_, main_access(formula_, formula_.summands[0])),
        pitch_(pitch_of(schedule)),
        word_{schedule.tensor_type ? DType::kUint32 : formula_.total_type},
        per_word_(schedule.tensor_type ? 4 / size_of(*schedule.tensor_type) : 1) {}

  void emit() {
    for (std::int64_t i = 0; i < schedule_.rows * schedule_.columns / kGroupSize; ++i)
      totals_.push_back(builder_.cell(identity(frame_, kAdd, formula_.total_type)));
    std::vector<Fetch> fetches;
    for (const int side : {0, 1}) add_fetches(side, fetches);
    builder_.repeat(ceil_div(depth_.extent(), kSlabWords * per_word_), [&](const Dim& step) {
      for (const Fetch& it : fetches) builder_.store(builder_.read(it.cell), word_at(it.side, it.line, it.word));
      builder_.barrier();
      for (const Fetch& it : fetches) builder_.write(it.cell, fetch(it, step + 1));
      schedule_.tensor_type ? multiply_by_warps(*schedule_.tensor_type) : multiply_by_threads();
      builder_.barrier();
    });
    for (std::size_t i = 0; i < totals_.size(); ++i)
      builder_.store(builder_.read(totals_[i]), {tile_.shared, place_of_total(i)});
    builder_.barrier();
    for_each_point(frame_, formula_.space, tile_, [&](const Index& coordinates, const Dim& position) {
      Evaluation(frame_, formula_, coordinates).finish(builder_.load({formula_.total_type}, {tile_.shared, position}));
    });
    builder_.barrier();
  }

 private:
  /// A word of each slab that this thread brings. Side 0 has a line for each row, and side 1 for each column.
  struct Fetch {
    int side;
    Dim line;
    Dim word;
    loop::Cell cell;
  };

  loop::Address word_at(int side, const Dim& line, const Dim& word) const {
    return {tile_.shared, (side * schedule_.rows + line) * pitch_ + word};
  }

  /// Neighbouring threads take what are neighbours in global memory.
  void add_fetches(int side, std::vector<Fetch>& fetches) {
    const std::int64_t lines = side == 0 ? schedule_.rows : schedule_.columns;
    const bool along_depth = is_contiguous(main_access(formula_, formula_.summands[side]), depth_.innermost());
    for (std::int64_t first = 0; first < lines * kSlabWords; first += kGroupSize) {
      const Dim position = first + frame_.thread;
      Fetch next = along_depth ? Fetch{side, floor_div(position, kSlabWords), mod(position, kSlabWords)}
                               : Fetch{side, mod(position, lines), floor_div(position, lines)};
      next.cell = builder_.cell(fetch(next, 0));
      fetches.push_back(next);
    }
  }

  /// Zero beyond the operand's ends.
  Register element(int side, const Dim& line, const Dim& k) {
    const Dim position = (side == 0 ? tile_.first_row : tile_.first_column) + line;
    const Dim& extent = side == 0 ? formula_.space.rows : formula_.space.columns;
    Index coordinates{tile_.group, 0, 0};
    coordinates[Space::kRow + side] = frame_.within(position, extent);
    const Register exists = frame_.both(frame_.less(position, extent), frame_.less(k, depth_.extent()));
    const Register x = Evaluation(frame_, formula_, depth_.at(coordinates, k), exists).value(formula_.summands[side]);
    return builder_.apply(kSelect, {exists, x, builder_.apply(kCast, {builder_.integer(0)}, x.type.dtype)});
  }

  Register fetch(const Fetch& it, const Dim& step) {
    const Dim k = (step * kSlabWords + it.word) * per_word_;
    if (!schedule_.tensor_type) return element(it.side, it.line, k);
    if (per_word_ == 1) return rounded_to_tf32(element(it.side, it.line, k));
    const auto half = [&](int i) {
      return builder_.apply(kCast, {builder_.apply(kBitcast, {element(it.side, it.line, k + i)}, DType::kUint16)},
                            word_.dtype);
    };
    const Register low = half(0);
    return builder_.apply(kOr, {low, builder_.apply(kShiftLeft, {half(1), builder_.integer(16, word_.dtype)})});
  }

  /// Tensor cores ignore the last 13 bits. What is not finite keeps its own.
  Register rounded_to_tf32(Register x) {
    const auto word = [&](std::int64_t bits) { return builder_.integer(bits, word_.dtype); };
    const Register bits = builder_.apply(kBitcast, {x}, word_.dtype);
    const Register is_finite =
        builder_.apply(kLess, {builder_.apply(kAnd, {bits, word(0x7FFFFFFF)}), word(0x7F800000)});
    return builder_.apply(kSelect, {is_finite, builder_.apply(kAdd, {bits, word(0x1000)}), bits});
  }

  /// A thread has every sixteenth row and column.
  void multiply_by_threads() {
    const std::int64_t across = schedule_.columns / kSide;
    builder_.repeat(kSlabWords, [&](const Dim& k) {
      std::vector<Register> right;
      for (std::int64_t j = 0; j < across; ++j)
        right.push_back(builder_.load(word_, word_at(1, j * kSide + mod(frame_.thread, kSide), k)));
      for (std::int64_t i = 0; i < schedule_.rows / kSide; ++i) {
        const Register left = builder_.load(word_, word_at(0, i * kSide + floor_div(frame_.thread, kSide), k));
        for (std::int64_t j = 0; j < across; ++j) {
          const loop::Cell total = totals_[i * across + j];
          builder_.write(total, builder_.multiply_add(left, right[j], builder_.read(total)));
        }
      }
    });
  }

  /// A warp has 16 rows, and a block of 8 columns for each four of its totals. loop::Opcode::kWarpProduct has the
  /// lanes.
  Dim warp() const { return floor_div(frame_.thread, 32); }
  Dim quad() const { return floor_div(mod(frame_.thread, 32), 4); }
  Dim warp_row() const { return mod(warp(), schedule_.rows / 16) * 16; }
  Dim warp_column(std::int64_t block) const {
    return (floor_div(warp(), schedule_.rows / 16) * (std::ssize(totals_) / 4) + block) * 8;
  }

  void multiply_by_warps(DType dtype) {
    for (std::int64_t first = 0; first < kSlabWords; first += 8) {
      const auto word = [&](int side, const Dim& line, std::int64_t k) {
        return builder_.load(word_, word_at(side, line + quad(), first + k + mod(frame_.thread, 4)));
      };
      const std::vector<Register> left{word(0, warp_row(), 0), word(0, warp_row() + 8, 0), word(0, warp_row(), 4),
                                       word(0, warp_row() + 8, 4)};
      for (std::int64_t block = 0; block < std::ssize(totals_) / 4; ++block) {
        builder_.warp_product(dtype, std::span(totals_).subspan(4 * block, 4), left,
                              {word(1, warp_column(block), 0), word(1, warp_column(block), 4)});
      }
    }
  }

  /// In the tile, in row-major order.
  Dim place_of_total(std::int64_t i) const {
    const std::int64_t columns = schedule_.columns;
    if (schedule_.tensor_type)
      return (warp_row() + quad() + i % 4 / 2 * 8) * columns + warp_column(i / 4) + mod(frame_.thread, 4) * 2 + i % 2;
    const std::int64_t across = columns / kSide;
    return (i / across * kSide + floor_div(frame_.thread, kSide)) * columns + i % across * kSide +
           mod(frame_.thread, kSide);
  }

  Frame& frame_;
  loop::Builder& builder_;
  const Schedule& schedule_;
  const Formula& formula_;
  const Share tile_;
  const Depth depth_;
  const std::int64_t pitch_;
  const loop::Type word_;
  const std::int64_t per_word_;
  std::vector<loop::Cell> totals_;
};

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  frame.builder.repeat(ceil_div(share.columns, schedule.columns), [&](const Dim& i) {
    Share tile = share;
    tile.first_column = share.first_column + i * schedule.columns;
    tile.columns = schedule.columns;
    TileEmitter(frame, schedule, tile).emit();
  });
}

/// The axes that both operands have are the groups. The operand that has the result's last axis gives the columns.
Formula formula_of(const Problem& problem) {
  const Factors factors = problem.stage.anchor->factors();
  const auto has = [&](int operand, std::size_t axis) {
    const Dim variable = factors.variable(axis);
    return variable.atom() &&
           std::ranges::any_of(factors.operands[operand], [&](const Dim& it) { return mentions(it, variable); });
  };
  int right = 1;
  for (std::size_t axis = 0; axis < factors.parallel.size(); ++axis) {
    if (has(0, axis) != has(1, axis)) right = has(1, axis) ? 1 : 0;
  }
  std::array<Ints, 3> axes;
  for (std::size_t axis = 0; axis < factors.parallel.size(); ++axis)
    axes[has(0, axis) == has(1, axis) ? Space::kGroup
         : has(right, axis)           ? Space::kColumn
                                      : Space::kRow]
        .push_back(axis);

  const auto extents = [&](int kind) { return ops::permuted(factors.parallel, axes[kind]); };
  const Space space{product(extents(Space::kGroup)), product(extents(Space::kRow)), product(extents(Space::kColumn))};
  Index index(factors.parallel.size());
  for (int kind = 0; const Dim& variable : {space.group(), space.row(), space.column()}) {
    const Index parts = unflatten(variable, extents(kind));
    for (std::size_t i = 0; i < parts.size(); ++i) index[axes[kind][i]] = parts[i];
    ++kind;
  }
  Formula formula = make_formula(problem.plan, problem.stage, space, index);
  if (right == 0) std::ranges::reverse(formula.summands);
  return formula;
}

void use_tensor_cores(Schedule& schedule, const Problem& problem) {
  const Values& operands = problem.stage.anchor->operands;
  Formula& formula = schedule.formula;
  const DType dtype = operands[0].dtype();
  if (!problem.gpu.has_tensor_cores || operands[1].dtype() != dtype || formula.total_type != DType::kFloat32) return;
  if (dtype == DType::kFloat32 && problem.gpu.allows_tf32) schedule.tensor_type = dtype;
  if (dtype != DType::kFloat16 && dtype != DType::kBfloat16) return;
  schedule.tensor_type = dtype;
  for (int& summand : formula.summands) summand = formula.terms[summand].operands[0];  // from under its cast
}

void choose_tile(Schedule& schedule, bool is_banded) {
  const Space& space = schedule.formula.space;
  // A tile of totals has to fit in shared memory.
  const std::int64_t longest = kLongestSide * 4 / size_of(schedule.formula.total_type);
  const auto covering = [&](const Dim& extent) {
    return std::clamp<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(std::min<double>(typical(extent), longest))), kSide, longest);
  };
  std::int64_t& rows = schedule.rows = is_banded ? kBand : covering(space.rows);
  std::int64_t& columns = schedule.columns = std::max(covering(space.columns), kLeastArea / rows);
  const auto tasks = [&] {
    return typical(space.groups) * std::ceil(typical(space.rows) / rows) * std::ceil(typical(space.columns) / columns);
  };
  while (rows * columns > kLeastArea && tasks() < kTasksWanted) (rows > columns ? rows : columns) /= 2;
  schedule.shared_bytes =
      std::max((rows + columns) * pitch_of(schedule), rows * columns) * size_of(schedule.formula.total_type);
}

}  // namespace

std::optional<Schedule> schedule_tiles(const Problem& problem) {
  const Value anchor = problem.stage.anchor;
  if (!anchor || !anchor->is(Primitive::kContract) || size_of(compute_type(anchor.dtype())) < 4) return std::nullopt;
  Schedule schedule{"tiles", emit, formula_of(problem)};
  const Space& space = schedule.formula.space;
  if (typical(space.rows) < kLeastReuse || typical(space.columns) < kLeastReuse || schedule.formula.steps() <= 1)
    return std::nullopt;
  use_tensor_cores(schedule, problem);
  if (schedule.tensor_type) schedule.strategy = "tensor cores";
  choose_tile(schedule, problem.space.has_value());
  return schedule;
}

}  // namespace kiln::lower::gpu
