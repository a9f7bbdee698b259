// Operations that move, join or repeat elements.
#include <algorithm>

#include "import/keras/operations/arguments.h"
#include "import/shaping.h"
#include "ops/rearranging.h"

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
  return permute(x, permutation);
}

Value swapped_axes(Call& call) { return swap_axes(subject(call), call.integer("axis1"), call.integer("axis2")); }

Value moved_axis(Call& call) {
  const Ints from = axes_argument(call, "source");
  const Ints to = axes_argument(call, "destination");
  if (from.size() != 1 || to.size() != 1) unsupported("only one axis can be moved");
  return move_axis(subject(call), from[0], to[0]);
}

Value joined_along(Call& call) { return concat(operand_list(call), call.integer("axis")); }

Value stacked(Call& call) { return stack(operand_list(call), call.integer("axis", 0)); }

Value tiled(Call& call) { return tile_trailing(subject(call), dims_argument(call, {"repeats", "multiples"})); }

Value repeated(Call& call) {
  const Shape counts = dims_argument(call, {"repeats"});
  if (counts.size() != 1) unsupported("a count for each element is not supported");
  return repeat(call.has("axis") ? subject(call) : flattened(subject(call)), call.integer("axis", 0), counts[0]);
}

Value flipped(Call& call) {
  const Value x = subject(call);
  return flip(x, call.axes("axis", x.rank(), axes_between(0, x.rank())));
}

Value rolled(Call& call) {
  const Ints axes = call.has("axis") ? axes_argument(call) : Ints();
  const Shape shifts = dims_argument(call, {"shift"});
  return roll_axes(subject(call), axes, shifts.size() == 1 && axes.size() > 1 ? Shape(axes.size(), shifts[0]) : shifts);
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
