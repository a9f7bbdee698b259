// Operators that join, repeat, pad and rearrange tensors into new ones.
#include <algorithm>
#include <tuple>
#include "import/pytorch/operators/operators.h"
#include "ops/blocks.h"
#include "ops/lookups.h"
#include "ops/rearranging.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

Values joined_operands(Call& call) {
  Values parts = call.tensors("tensors");
  for (Value& part : parts) part = cast(part, call.result_type());
  return parts;
}

Value joined(Values parts, std::int64_t axis) {
  // An empty vector goes with tensors of any rank.
  const Value first = parts[0];
  std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  return parts.empty() ? first : concat(parts, axis);
}

Value concatenated(Call& call) { return joined(joined_operands(call), call.integer("dim", 0)); }

Value stacked(Call& call) { return stack(joined_operands(call), call.integer("dim", 0)); }

template <bool kVertical>
Value stacked_as_matrices(Call& call) {
  Values parts = joined_operands(call);
  for (Value& part : parts) part = with_rank(part, kVertical ? 2 : 1);
  return joined(parts, kVertical || parts[0].rank() == 1 ? 0 : 1);
}

Value tiled(Call& call) { return tile_trailing(call.self(), call.sizes(call.has("repeats") ? "repeats" : "dims")); }

Value repeat_sources(Call& call, Value counts) {
  if (call.has("output_size")) return repeated_positions(counts, call.size("output_size"));
  const std::optional<Shape> total = call.evaluator().known_dims(sum(cast(counts, DType::kInt64), {0}));
  return total ? repeated_positions(counts, total->at(0)) : repeated_positions(counts);
}

Value interleaved(Call& call) {
  if (!call.has("self")) return repeat_sources(call, call.tensor("repeats"));
  const Value x = call.has("dim") ? call.self() : flattened(call.self());
  const std::int64_t axis = call.integer("dim", 0);
  if (!call.attribute("repeats")["tensor"].is_null()) {
    return take(x, repeat_sources(call, broadcast_to(call.tensor("repeats"), {x.dim(axis)})), axis);
  }
  call.ignore("output_size");
  return repeat(x, axis, call.size("repeats"));
}

Value flipped(Call& call) {
  const Ints axes = call.integers("dims");
  return call.self().rank() == 0 ? call.self() : flip(call.self(), axes);
}

Value rolled(Call& call) { return roll_axes(call.self(), call.integers("dims", Ints()), call.offsets("shifts")); }

/// Moves the frequency 0 to the middle of each axis, or back.
template <int kSign>
Value centered(Call& call) {
  Value x = call.self();
  for (const std::int64_t axis : reduced_axes(call, x)) x = roll(x, axis, floor_div(x.dim(axis), 2) * kSign);
  return x;
}

/// `amounts` has a pair for each axis, from the last one backwards.
Value padded(Call& call, const Shape& amounts, std::optional<Border> border) {
  const Value x = call.self();
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * x.rank()) fail("cannot pad ", x.shape(), " by ", amounts);
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? before : after)[x.rank() - 1 - i / 2] = amounts[i];
  const Value fill = call.tensor_as("value", x.dtype(), 0);
  if (!border) return pad_or_crop(x, fill, before, after);
  if (border == Border::kWrap) return extend(x, *border, before, after);
  // PyTorch crops last, so that a border may show what is then cropped.
  Shape crop_before = before;
  Shape crop_after = after;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    std::tie(crop_before[axis], before[axis]) = std::pair(min(before[axis], 0), max(before[axis], 0));
    std::tie(crop_after[axis], after[axis]) = std::pair(min(after[axis], 0), max(after[axis], 0));
  }
  return pad_or_crop(extend(x, *border, before, after), fill, crop_before, crop_after);
}

Value padded_by_mode(Call& call) {
  return padded(call, call.offsets("pad"),
                call.choice<std::optional<Border>>("mode", {{"constant", std::nullopt},
                                                            {"reflect", Border::kReflect},
                                                            {"replicate", Border::kEdge},
                                                            {"circular", Border::kWrap}}));
}

template <Border kBorder>
Value bordered(Call& call) {
  return padded(call, call.offsets("padding"), kBorder);
}

/// The last three axes are an image.
Value reblocked(Value x, Value (*rearrange)(Value, std::int64_t, DepthOrder), std::int64_t size) {
  expect_rank(x, 3);
  Shape shape(x.shape().begin(), x.shape().end() - 3);
  const Value y =
      rearrange(reshape(x, {product(shape), x.dim(-3), x.dim(-2), x.dim(-1)}), size, DepthOrder::kChannelFirst);
  shape.insert(shape.end(), y.shape().begin() + 1, y.shape().end());
  return reshape(y, shape);
}

Value shuffled_channels(Call& call) { return shuffle_channels(call.self(), call.integer("groups")); }

Values broadcast_all(Call& call) {
  call.lose_track_of_views();
  return broadcast_together(call.tensors("tensors"));
}

Values grids(Call& call) {
  call.lose_track_of_views();
  return mesh_grid(call.tensors("tensors"), call.choice<bool>("indexing", {{"ij", false}, {"xy", true}}));
}

Value combinations_of(Call& call) {
  Values columns = grids(call);
  for (Value& x : columns) x = flattened(x);
  return columns.size() == 1 ? columns[0] : stack(columns, 1);
}

Value blocks_on_diagonal(Call& call) {
  Value y = full(call.graph(), {call.result_type(), {0, 0}}, 0);
  const Value zero = scalar_like(y, 0);
  for (const Value& given : joined_operands(call)) {
    const Value x = with_rank(given, 2);
    y = concat({pad(y, zero, {0, 0}, {0, x.dim(1)}), pad(x, zero, {0, y.dim(1)}, {0, 0})}, 0);
  }
  return y;
}

Value embedded_diagonal(Value x, const Dim& offset, std::int64_t first, std::int64_t second) {
  expect_rank(x, 1);
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  for (const std::int64_t axis : normalize_axes({first, second}, x.rank() + 1)) {
    shape.insert(shape.begin() + axis, x.dim(-1) + max(offset, -offset));
  }
  const Value zeros = full(x.graph(), {x.dtype(), shape}, 0);
  return with_view_replaced(zeros, diagonal_of(zeros, offset, first, second), x);
}

Value to_diagonals(Call& call) {
  return embedded_diagonal(call.self(), call.offset("offset", 0), call.integer("dim1", -2), call.integer("dim2", -1));
}

Value to_or_from_diagonal(Call& call) {
  return (call.self().rank() == 1 ? embedded_diagonal : diagonal_of)(call.self(), call.offset("diagonal", 0), 0, 1);
}

Value differences(Call& call) {
  const std::int64_t axis = call.integer("dim", -1);
  Values parts{call.optional_operand("prepend"), call.operand(), call.optional_operand("append")};
  std::erase(parts, Value());
  Value x = call.integer("n", 1) == 0 ? call.operand() : concat(parts, axis);
  constexpr std::int64_t kHighestOrder = 64;
  if (call.integer("n", 1) > kHighestOrder) unsupported("n above ", kHighestOrder, " is not supported");
  for (std::int64_t i = 0; i < call.integer("n", 1); ++i) {
    const Dim count = max(x.dim(axis) - 1, 0);
    x = slice_axis(x, axis, 1, count) - slice_axis(x, axis, 0, count);
  }
  return x;
}

Value rotated(Call& call) {
  const Ints axes = call.integers("dims", Ints{0, 1});
  if (normalize_axes(axes, call.self().rank()).size() != 2) fail("expected two axes, not ", axes);

  Value x = call.self();
  for (std::int64_t turn = 0; turn < (call.integer("k", 1) & 3); ++turn)
    x = swap_axes(flip(x, {axes[1]}), axes[0], axes[1]);
  return x;
}

}  // namespace

Operators joining_operators() {
  return {
      {"block_diag", blocks_on_diagonal},
      {"broadcast_tensors", broadcast_all},
      {"cartesian_prod", combinations_of},
      {"cat", concatenated},
      {"channel_shuffle", shuffled_channels},
      {"concat", concatenated},
      {"concatenate", concatenated},
      {"constant_pad_nd", padded_by_mode},
      {"diag", to_or_from_diagonal},
      {"diag_embed", to_diagonals},
      {"diff", differences},
      {"fft_fftshift", centered<1>},
      {"fft_ifftshift", centered<-1>},
      {"flip", flipped},
      {"fliplr", [](Call& call) { return flip(call.self(), {1}); }},
      {"flipud", [](Call& call) { return flip(call.self(), {0}); }},
      {"hstack", stacked_as_matrices<false>},
      {"meshgrid", grids},
      {"pad", padded_by_mode},
      {"pixel_shuffle",
       [](Call& call) { return reblocked(call.self(), depth_to_space, call.integer("upscale_factor")); }},
      {"pixel_unshuffle",
       [](Call& call) { return reblocked(call.self(), space_to_depth, call.integer("downscale_factor")); }},
      {"reflection_pad1d", bordered<Border::kReflect>},
      {"reflection_pad2d", bordered<Border::kReflect>},
      {"reflection_pad3d", bordered<Border::kReflect>},
      {"repeat", tiled},
      {"repeat_interleave", interleaved},
      {"replication_pad1d", bordered<Border::kEdge>},
      {"replication_pad2d", bordered<Border::kEdge>},
      {"replication_pad3d", bordered<Border::kEdge>},
      {"roll", rolled},
      {"rot90", rotated},
      {"stack", stacked},
      {"tile", tiled},
      {"vstack", stacked_as_matrices<true>},
  };
}

}  // namespace kiln::pytorch
