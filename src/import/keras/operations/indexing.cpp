// Operations that pick elements, or cut a tensor into parts.
#include <algorithm>
#include <numeric>

#include "import/keras/operations/arguments.h"
#include "import/slicing.h"
#include "ops/batched_take.h"
#include "ops/lookups.h"

namespace kiln::keras {
namespace {

using namespace ops;

Dim one_dim(Call& call, const Datum& argument, const Dim& fallback = 0) {
  const Shape dims = argument.is_null() ? Shape{fallback} : as_dims(call, argument);
  if (dims.size() != 1) fail("expected one integer, not ", dims);
  return dims[0];
}

Value sliced_by(Call& call, Value x, std::int64_t axis, const Datum& slice) {
  const std::int64_t step = one_dim(call, slice["step"], 1).value();
  const std::int64_t far = step > 0 ? kLargestSymbol : -2 * kLargestSymbol;
  return slice_along(x, axis, one_dim(call, slice["start"], step > 0 ? 0 : -1), one_dim(call, slice["stop"], far),
                     step);
}

/// Python's `x[key]`.
Value item_of(Call& call) {
  Value x = subject(call);
  const Datum& key = call.argument(1, {"key", "slice_spec"});
  const Datum::List entries = key.is(Datum::Kind::kList) ? key.list() : Datum::List{key};
  const auto takes_axis = [](const Datum& entry) { return !entry.is_null() && !entry.is(Datum::Kind::kText); };
  const std::int64_t skipped = x.rank() - std::ranges::count_if(entries, takes_axis);
  std::int64_t axis = 0;
  for (const Datum& entry : entries) {
    const Flows tensors = call.flows_in(entry);
    if (entry.is_null()) {
      x = expand_dims(x, {axis++});
    } else if (!takes_axis(entry)) {
      axis += std::max<std::int64_t>(skipped, 0);
    } else if (entry.is(Datum::Kind::kFields) && entry[Arguments::kPlaceholder].is_null()) {
      x = sliced_by(call, x, axis++, entry);
    } else if (entry.is(Datum::Kind::kList) || (!tensors.empty() && tensors[0].value().rank() > 0)) {
      unsupported("only integers and slices can index a tensor; use take or gather");
    } else {
      x = select_along(x, axis, one_dim(call, entry));
    }
  }
  return x;
}

Value block_of(Call& call) {
  Value x = subject(call);
  const Shape starts = as_dims(call, call.argument(1, {"begin", "start_indices"}));
  const Shape sizes = as_dims(call, call.argument(2, {"size", "shape"}));
  if (starts.size() != x.rank() || sizes.size() != x.rank()) fail("it needs a start and a size for each axis");
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    x = slice_along(x, axis, starts[axis], sizes[axis] == -1 ? x.dim(axis) : starts[axis] + sizes[axis]);
  }
  return x;
}

Value indices_argument(Call& call) { return as_tensor(call, call.argument(1, {"indices"})); }

Value taken(Call& call) {
  const Value x = call.has("axis") ? subject(call) : flattened(subject(call));
  return take(x, indices_argument(call), call.integer("axis", 0));
}

Value gathered(Call& call) {
  call.ignore("validate_indices");
  const std::int64_t batch_rank = call.integer("batch_dims", 0);
  const Value x = subject(call);
  return take_batched(x, indices_argument(call), call.integer("axis", batch_rank), batch_rank);
}

Value taken_along(Call& call) {
  const Value x = call.has("axis") ? subject(call) : flattened(subject(call));
  return take_along_broadcasting(x, indices_argument(call), call.integer("axis", 0));
}

Value one_hot_of(Call& call) {
  if (call.flag("sparse")) unsupported("a sparse result is not supported");
  const Dim depth = one_dim(call, call.argument(1, {"depth", "num_classes"}));
  const Value hot = one_hot(cast(subject(call), DType::kInt64), depth, call.integer("axis", -1));
  return cast(hot, dtype_argument(call, "dtype", DType::kFloat32));
}

Flows as_flows(const Values& parts) { return {parts.begin(), parts.end()}; }

/// TensorFlow lists the sizes of the parts, and Keras the places between them.
Flows split_parts(Call& call) {
  const Value x = subject(call);
  const std::int64_t axis = call.integer("axis", 0);
  const Datum& given = call.argument(1, {"indices_or_sections", "num_or_size_splits"});
  call.ignore("num");
  if (given.is(Datum::Kind::kInteger)) return as_flows(split_evenly(x, axis, given.integer()));
  Shape sizes = as_dims(call, given);
  if (!call.is_keras2()) {
    sizes.push_back(x.dim(axis));
    std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
  } else if (const auto rest = std::ranges::find(sizes, Dim(-1)); rest != sizes.end()) {
    *rest = x.dim(axis) - std::accumulate(sizes.begin(), sizes.end(), Dim(1));
  }
  return as_flows(split_along(x, axis, sizes));
}

Flows unstacked(Call& call) {
  const Value x = subject(call);
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t count = call.has("num") ? call.integer("num") : x.dim(axis).value();
  return as_flows(unstack_along(x, axis, count));
}

}  // namespace

LayerClasses indexing_operations() {
  return {
      {"gather", gathered},   {"get_item", item_of},  {"getitem", item_of}, {"one_hot", one_hot_of},
      {"slice", block_of},    {"split", split_parts}, {"take", taken},      {"take_along_axis", taken_along},
      {"unstack", unstacked},
  };
}

}  // namespace kiln::keras
