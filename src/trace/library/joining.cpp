// Joining, cutting, repeating and padding.
#include <numeric>

#include "import/slicing.h"
#include "ops/borders.h"
#include "ops/lookups.h"
#include "ops/mirror.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/spacing.h"
#include "trace/library.h"
#include "trace/operands.h"
#include "trace/sizes.h"

namespace kiln::trace {
namespace {

using namespace ops;
using Parts = std::vector<Common>;

Value joined(const Parts& parts, std::optional<std::int64_t> axis) {
  Values all;
  for (const Value& part : parts) all.push_back(axis ? part : flattened(part));
  return concat(all, axis.value_or(0));
}

template <int kLeastRank>
Value joined_with_rank(const Parts& parts) {
  Values all;
  for (const Value& part : parts) all.push_back(with_rank(part, kLeastRank));
  return concat(all, kLeastRank == 1 && !all.empty() && all[0].rank() > 1 ? 1 : 0);
}

Values cut_up(Draft& draft, Value x, const Argument& where, std::int64_t axis) {
  if (as_tensor(draft, where).rank() == 0) return split_evenly(x, axis, read({draft}, where, As<std::int64_t>()));
  Shape ends = read({draft}, where, As<Shape>());
  ends.emplace_back(kLargestSymbol);
  Values parts;
  for (std::size_t i = 0; i < ends.size(); ++i)
    parts.push_back(slice_along(x, axis, i == 0 ? 0 : ends[i - 1], ends[i]));
  return parts;
}

Value repeated(Draft& draft, Value x, Value counts, std::optional<std::int64_t> given_axis) {
  if (!given_axis) x = flattened(x);
  const std::int64_t axis = given_axis.value_or(0);
  if (!is_integer(counts.dtype())) fail("repeats must be integers");
  if (product(counts.shape()) == 1) return repeat(x, axis, draft.evaluator().extents(counts)[0]);
  std::optional<Dim> total;
  if (const std::optional<Shape> known = draft.evaluator().known_dims(counts)) {
    total = std::accumulate(known->begin(), known->end(), Dim());
  }
  return take(x, repeated_positions(broadcast_to(counts, {x.dim(axis)}), total), axis);
}

Value padded(Draft& draft, Value x, const Argument& widths, const std::string& mode, const Operand& value) {
  const auto [before, after] = read_margins(draft, widths, x.rank());
  if (as_tensor(draft, value).rank() > 0) fail("constant_values must be one number");
  if (mode == "constant") return pad(x, as_scalar(as_tensor(draft, value, x.dtype())), before, after);
  if (mode == "symmetric") return extend_symmetrically(x, before, after);
  const Border border =
      option<Border>(R"(a mode other than "constant" or "symmetric")", mode,
                     {{"edge", Border::kEdge}, {"reflect", Border::kReflect}, {"wrap", Border::kWrap}});
  return extend(x, border, before, after);
}

Value mirrored(Draft& draft, Value x, const Argument& widths, const std::string& mode) {
  const int skipped = option<int>("mode", mode, {{"symmetric", 0}, {"reflect", 1}});
  const auto [before, after] = read_margins(draft, widths, x.rank());
  return with_mirror_images(x, before, after, skipped);
}

Value differences(Value x, std::int64_t order, std::int64_t axis) {
  if (order < 0) fail("n cannot be negative");
  for (; order > 0 && x.dim(axis) != 0; --order) {
    const Dim count = max(x.dim(axis) - 1, 0);
    const Values ends{slice_axis(x, axis, x.dim(axis) - count, count), slice_axis(x, axis, 0, count)};
    x = map(x.dtype() == DType::kBool ? Function::kXor : Function::kSub, ends);
  }
  return x;
}

}  // namespace

Section joining_section() {
  return {
      "Joining and padding",
      "",
      {
          {"concatenate(tensors, axis=0)", "Joins along an axis, or with None all the elements.", joined},
          {"concat(tensors, axis=0)", "Another name for `concatenate`.", joined},
          {"stack(tensors, axis=0)", "Joins along a new axis.",
           [](const Parts& parts, std::int64_t axis) { return stack({parts.begin(), parts.end()}, axis); }},
          {"hstack(tensors)", "Joins along axis 1, or vectors end to end.", joined_with_rank<1>},
          {"vstack(tensors)", "Joins along axis 0. A vector is a row.", joined_with_rank<2>},
          {"split(x, indices_or_sections, axis=0)", "Cuts into that many equal parts, or at a list of positions.",
           cut_up},
          {"unstack(x, *, axis=0)", "The slices along an axis of fixed size, which each drops.",
           [](Value x, std::int64_t axis) {
             if (!x.dim(axis).is_constant()) fail("the axis must have a fixed size; use scan");
             return unstack_along(x, axis, x.dim(axis).value());
           }},
          {"tile(x, reps)", "Copies of the whole, that many along each of the last axes.",
           [](Draft& draft, Value x, const Shape& counts) { return tile_trailing(x, checked_extents(draft, counts)); }},
          {"repeat(x, repeats, axis=None)", "Each element that many times. There is one count, or one for each.",
           repeated},
          {"pad(x, pad_width, mode='constant', constant_values=0)",
           "Adds margins. `pad_width` is a size, a pair (before, after), or a pair for each axis. The modes are "
           "'constant', with one value, 'edge', 'reflect', 'symmetric' and 'wrap'.",
           padded},
          {"mirror_pad(x, pad_width, mode='symmetric')",
           "`pad` with one mirror image at most, 'symmetric' or 'reflect'. A wider margin is an error.", mirrored},
          {"dilate(x, strides, value=0)",
           "Spreads the elements `strides` apart along each axis, with `value` between them.",
           [](Draft& draft, Value x, const Ints& strides, const Operand& value) {
             return spread_apart(x, strides, as_scalar(as_tensor(draft, value, x.dtype())));
           }},
          {"diff(x, n=1, axis=-1)", "Each element less the one before it, `n` times over.", differences},
      }};
}

}  // namespace kiln::trace
