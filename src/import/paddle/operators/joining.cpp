// Operators that join tensors, split them and pad them.
#include <algorithm>

#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/rearranging.h"

namespace kiln::paddle {
namespace {

using namespace ops;

Value join_along(Call& call) {
  Values parts = call.tensors(0);
  const std::int64_t axis = call.known_number(1, "axis", 0);
  // Models start a growing tensor from an empty one of any shape.
  const auto is_empty = [](Value x) { return product(x.shape()) == 0; };
  if (!std::ranges::all_of(parts, is_empty)) std::erase_if(parts, is_empty);
  return concat(parts, axis);
}

Value stack_along(Call& call) { return stack(call.tensors(0), call.integer("axis", 0)); }

/// A section of -1 is what the others leave.
Items split_sections(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.known_number(2, "axis", 0);
  const Value sections = call.list(1, "sections");
  const std::int64_t count = call.integer("num", 0);
  if (sections.dim(0) == 0) return several(split_evenly(x, axis, count));
  const Value rest = dimension(call.graph(), x.dim(axis)) - sum(sections, {0}) - 1;
  const Shape sizes = call.evaluator().extents(where(equal(sections, scalar_like(sections, -1)), rest, sections));
  return several(split_along(x, axis, sizes));
}

Items split_equally(Call& call) {
  return several(split_evenly(call.input(0), call.known_number(1, "axis"), call.integer("num")));
}

Items unstack_all(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t given = call.integer("num", 0);
  const std::int64_t count =
      given > 0 ? given : call.static_integer(dimension(call.graph(), x.dim(axis)), "number of parts");
  return several(unstack_along(x, axis, count));
}

/// `amounts` has a pair for each of `axes`.
Value padded(Call& call, Value x, const Ints& axes, Value amounts, Value fill) {
  const Shape pairs = call.evaluator().offsets(amounts);
  if (pairs.size() != 2 * axes.size()) fail("the paddings ", pairs, " do not suit ", x.shape());
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pairs[2 * i];
    after[axes[i]] = pairs[2 * i + 1];
  }
  const auto border = call.choice<std::optional<Border>>("mode", {{"constant", std::nullopt},
                                                                  {"reflect", Border::kReflect},
                                                                  {"replicate", Border::kEdge},
                                                                  {"edge", Border::kEdge},
                                                                  {"circular", Border::kWrap}});
  const auto pad_by = [&](Value y, const Shape& leading, const Shape& trailing) {
    return border ? extend(y, *border, leading, trailing) : pad_or_crop(y, fill, leading, trailing);
  };
  return call.evaluator().known_dims(amounts) ? pad_by(x, before, after) : pad_in_turn(x, before, after, pad_by);
}

Value pad_every_axis(Call& call) {
  const Value x = call.input(0);
  const Value amounts = call.constant("paddings", DType::kInt64);
  return padded(call, x, axes_between(0, x.rank()), amounts, call.number(1, "pad_value", x.dtype(), 0));
}

Value pad_image(Call& call, const Ints& axes) {
  const Value x = of_rank(channels_first(call), axes.size() + 2);
  return in_data_format(call,
                        padded(call, x, axes, call.list(1, "paddings"), call.number(2, "pad_value", x.dtype(), 0)));
}

}  // namespace

Operators joining_operators() {
  return {
      {"concat", join_along},
      {"pad", pad_every_axis},
      {"pad2d", [](Call& call) { return pad_image(call, {2, 3}); }},
      {"pad3d", [](Call& call) { return pad_image(call, {4, 3, 2}); }},
      {"split", split_sections},
      {"split_with_num", split_equally},
      {"stack", stack_along},
      {"unbind", unstack_all},
      {"unstack", unstack_all},
  };
}

}  // namespace kiln::paddle
