// Operators that put elements in order.
#include "ops/ordering.h"
#include "import/paddle/operators/operators.h"
#include "ops/sorting.h"

namespace kiln::paddle {
namespace {

using namespace ops;

template <Function kExtremum>
Value position_of(Call& call) {
  const bool flattens = call.flag("flatten") || call.input(0).rank() == 0;
  const std::int64_t given = call.known_number(1, "axis", -1);
  const std::int64_t axis = flattens ? 0 : given;
  const Value found = arg_extremum(kExtremum, flattens ? flattened(call.input(0)) : call.input(0), axis);
  const Value kept = flattens ? reshape(found, Shape(call.input(0).rank(), 1)) : found;
  return cast(call.flag("keepdim") ? kept : squeeze(found, {axis}), call.dtype("dtype", DType::kInt64));
}

Values elements_at(Value x, Value positions, std::int64_t axis) { return {take_along(x, positions, axis), positions}; }

Values top_elements(Call& call) {
  call.ignore("sorted");
  const std::int64_t axis = call.integer("axis", -1);
  const Dim k = call.evaluator().extents(call.number(1, "k", DType::kInt64))[0];
  return elements_at(call.input(0), top_positions(call.input(0), axis, k, call.flag("largest", true)), axis);
}

Values sorted_elements(Call& call) {
  call.ignore("stable");
  const std::int64_t axis = call.integer("axis", -1);
  return elements_at(call.input(0), sort_positions(call.input(0), axis, call.flag("descending")), axis);
}

Values kth_element(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", -1);
  const std::int64_t k = call.integer("k");
  if (k < 1) fail("k must be positive, not ", k);
  const Values found = elements_at(x, slice_axis(top_positions(x, axis, k, false), axis, k - 1, 1), axis);
  return call.flag("keepdim") ? found : Values{squeeze(found[0], {axis}), squeeze(found[1], {axis})};
}

Value insertion_points(Call& call) {
  const Value places = search_sorted(call.input(0), call.input(1), call.flag("right"));
  return cast(places, call.flag("out_int32") ? DType::kInt32 : DType::kInt64);
}

Values distinct_elements(Call& call) {
  call.ignore({"return_index", "return_inverse", "return_counts"});
  const Ints axis = call.integers("axis", Ints());
  const Value x = axis.empty() ? flattened(call.input(0)) : move_axis(call.input(0), axis[0], 0);
  Values found = call.flag("is_sorted") ? unique(x) : unique_in_order(x);
  if (!axis.empty()) found[0] = move_axis(found[0], 0, axis[0]);
  for (Value& indices : std::span(found).subspan(1)) indices = cast(indices, call.dtype("dtype", DType::kInt64));
  return found;
}

}  // namespace

Operators ordering_operators() {
  return {
      {"argmax", position_of<Function::kMax>},
      {"argmin", position_of<Function::kMin>},
      {"argsort", sorted_elements},
      {"kthvalue", kth_element},
      {"searchsorted", insertion_points},
      {"topk", top_elements},
      {"unique", distinct_elements},
  };
}

}  // namespace kiln::paddle
