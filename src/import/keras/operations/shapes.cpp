// Operations that move, join or repeat elements.
#include <algorithm>

#include "import/keras/operations/arguments.h"
#include "import/shaping.h"
#include "ops/roll.h"

namespace kiln::keras {
namespace {

using namespace ops;

Shape dims_argument(Call& call, Call::Names names) { return as_dims(call, call.argument(1, names)); }
Ints axes_argument(Call& call, std::string_view name = "axis") { return as_integers(call, call.attribute(name)); }

Value shape_of(Call& call) {
  return cast(dimensions(call.graph(), subject(call).shape()), dtype_argument(call, "out_type", DType::kInt32));
}

Value reshaped(Call& call) { return reshape_to(subject(call), dims_argument(call, {"newshape", "shape"})); }
Value broadcast(Call& call) { return broadcast_to(subject(call), dims_argument(call, {"shape"})); }
Value expanded(Call& call) { return expand_dims(subject(call), axes_argument(call)); }

Value squeezed(Call& call) {
  return call.has("axis") ? squeeze(subject(call), axes_argument(call)) : squeeze_all(subject(call));
}

Value permuted_axes(Call& call) {
  call.ignore("conjugate");
  const Value x = subject(call);
  const Datum& given = call.argument(1, {"axes", "perm"});
  Ints permutation = given.is_null() ? axes_between(0, x.rank()) : as_integers(call, given);
  if (given.is_null()) std::ranges::reverse(permutation);
  for (std::int64_t& axis : permutation) axis = normalize_axis(axis, x.rank());
  return transpose(x, permutation);
}

Value swapped_axes(Call& call) {
  const Value x = subject(call);
  Ints permutation = axes_between(0, x.rank());
  std::swap(permutation[normalize_axis(call.integer("axis1"), x.rank())],
            permutation[normalize_axis(call.integer("axis2"), x.rank())]);
  return transpose(x, permutation);
}

Value moved_axis(Call& call) {
  const Ints from = axes_argument(call, "source");
  const Ints to = axes_argument(call, "destination");
  if (from.size() != 1 || to.size() != 1) unsupported("only one axis can be moved");
  return move_axis(subject(call), from[0], to[0]);
}

Value joined_along(Call& call) { return concat(operand_list(call), call.integer("axis")); }

Value stacked(Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  Values parts = operand_list(call);
  for (Value& part : parts) part = expand_dims(part, {axis});
  return concat(parts, axis);
}

Value tiled(Call& call) {
  const Value x = subject(call);
  Shape counts = dims_argument(call, {"repeats", "multiples"});
  if (counts.size() < x.rank()) counts.insert(counts.begin(), x.rank() - counts.size(), 1);
  return tile(expand_dims(x, axes_between(0, counts.size() - x.rank())), counts);
}

Value repeated(Call& call) {
  const Shape counts = dims_argument(call, {"repeats"});
  if (counts.size() != 1) unsupported("a count for each element is not supported");
  return repeat(call.has("axis") ? subject(call) : flattened(subject(call)), call.integer("axis", 0), counts[0]);
}

Value flipped(Call& call) {
  Value x = subject(call);
  for (const std::int64_t axis : call.axes("axis", x.rank(), axes_between(0, x.rank()))) {
    x = slice_axis(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
  }
  return x;
}

Value rolled(Call& call) {
  Value x = subject(call);
  const Shape shifts = dims_argument(call, {"shift"});
  if (!call.has("axis") && shifts.size() == 1) return reshape(roll(flattened(x), 0, shifts[0]), x.shape());
  const Ints axes = axes_argument(call);
  if (shifts.size() != axes.size() && shifts.size() != 1) fail("there must be a shift for each axis");
  for (std::size_t i = 0; i < axes.size(); ++i) x = roll(x, axes[i], shifts[i % shifts.size()]);
  return x;
}

Value padded(Call& call) {
  const Value x = subject(call);
  const Shape amounts = as_dims(call, call.attribute(call.is_keras2() ? "paddings" : "pad_width"));
  if (amounts.empty() || 2 * x.rank() % amounts.size() != 0) fail("cannot pad ", x.shape(), " by ", amounts);
  Shape before;
  Shape after;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    before.push_back(amounts[2 * axis % amounts.size()]);
    after.push_back(amounts[(2 * axis + 1) % amounts.size()]);
  }
  const Datum& fill = call.argument(1, {"constant_values"});
  if (call.choice<bool>("mode", {{"constant", false}, {"CONSTANT", false}, {"reflect", true}, {"REFLECT", true}})) {
    return extend(x, Border::kReflect, before, after);
  }
  return pad(x, cast(as_tensor(call, fill.is_null() ? Datum(0) : fill), x.dtype()), before, after);
}

Value counted_up(Call& call) {
  const Datum& first = call.argument(0, {"start"});
  const Datum& limit = call.argument(1, {"limit", "stop"});
  const Datum& step = call.argument(2, {"delta", "step"});
  const Values ends =
      promoted(call, {limit.is_null() ? 0 : first, limit.is_null() ? first : limit, step.is_null() ? 1 : step});
  return cast(range(call.evaluator(), ends[0], ends[1], ends[2]), dtype_argument(call, "dtype", ends[0].dtype()));
}

}  // namespace

LayerClasses shape_operations() {
  return {
      {"broadcast_to", broadcast},
      {"concat", joined_along},
      {"concatenate", joined_along},
      {"expand_dims", expanded},
      {"flip", flipped},
      {"moveaxis", moved_axis},
      {"pad", padded},
      {"range", counted_up},
      {"ravel", [](Call& call) { return flattened(subject(call)); }},
      {"repeat", repeated},
      {"reshape", reshaped},
      {"reverse", flipped},
      {"roll", rolled},
      {"shape", shape_of},
      {"squeeze", squeezed},
      {"stack", stacked},
      {"swapaxes", swapped_axes},
      {"tile", tiled},
      {"transpose", permuted_axes},
  };
}

}  // namespace kiln::keras
