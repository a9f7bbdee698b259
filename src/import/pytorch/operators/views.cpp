// Views of all the elements of a tensor, and conversions, which may be views.
#include <algorithm>
#include "import/pytorch/operators/operators.h"
#include "import/shaping.h"
#include "ops/gradients.h"
#include "ops/rearranging.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Sharing;

Value unchanged(Call& call) { return call.self(); }

Value converted(Call& call) {
  call.ignore("other");  // gives only the type
  return cast(call.self(), call.result_type());
}

/// A shape is called this or that, or is another tensor's.
Shape wanted_shape(Call& call) {
  return call.has("other") ? call.tensor("other").shape() : call.sizes(call.has("size") ? "size" : "shape");
}

Value reshaped(Call& call) {
  if (!call.has("dtype")) return reshape_to(call.self(), wanted_shape(call));
  if (size_of(call.result_type()) != size_of(call.self().dtype()))
    unsupported("a view as a type of another size is not supported");
  return bitcast(call.self(), call.result_type());
}

Value merged(Call& call) { return merge_axes(call.self(), call.integer("start_dim", 0), call.integer("end_dim", -1)); }

Value unmerged(Call& call) {
  Shape shape = call.self().shape();
  const Shape sizes = call.sizes("sizes");
  const auto place = shape.erase(shape.begin() + normalize_axis(call.integer("dim"), std::ssize(shape)));
  shape.insert(place, sizes.begin(), sizes.end());
  return reshape_to(call.self(), shape);
}

/// It drops the axes that it dropped when the model was traced, whatever the others have become.
Value squeezed(Call& call) {
  const Value x = call.self();
  Ints axes = reduced_axes(call, x);
  if (call.attribute("dim").is(Datum::Kind::kList) && call.integers("dim").empty()) axes.clear();
  const Datum& traced = call.annotation("self").at("sizes");
  std::erase_if(
      axes, [&](std::int64_t axis) { return to_string(traced.at(normalize_axis(axis, x.rank()))["as_int"]) != "1"; });
  return squeeze(x, axes);
}

Value expanded(Call& call) {
  call.ignore("implicit");
  const Value x = call.self();
  Shape shape = wanted_shape(call);
  for (std::int64_t axis = -std::ssize(shape); axis < 0; ++axis) {
    if (shape.end()[axis] == -1) shape.end()[axis] = x.dim(axis);
    require(call.graph(), min(shape.end()[axis], 0), {"cannot expand ", x.shape(), " to ", shape});
  }
  return broadcast_to(x, shape);
}

Value swapped(Value x, std::int64_t a, std::int64_t b) { return x.rank() < 2 ? x : swap_axes(x, a, b); }

Value transposed(Call& call) { return swapped(call.self(), call.integer("dim0"), call.integer("dim1")); }
Value matrix_transposed(Call& call) { return swapped(call.self(), -2, -1); }

Value reversed_axes(Call& call) {
  const Ints order = axes_between(0, call.self().rank());
  return transpose(call.self(), {order.rbegin(), order.rend()});
}

Value reordered(Call& call) { return permute(call.self(), call.integers("dims")); }

Value moved(Call& call) {
  const Value x = call.self();
  const Ints from = to_ints(call.sizes("source"));
  const Ints to = to_ints(call.sizes("destination"));
  if (from.size() != to.size()) fail("cannot move the axes ", from, " to ", to);
  const Ints taken = normalize_axes(from, x.rank());
  Ints order = axes_between(0, x.rank());
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(taken, axis) > 0; });
  for (const std::int64_t place : normalize_axes(to, x.rank())) {
    const auto is_it = [&](std::int64_t axis) { return normalize_axis(axis, x.rank()) == place; };
    order.insert(order.begin() + place, normalize_axis(from[std::ranges::find_if(to, is_it) - to.begin()], x.rank()));
  }
  return transpose(x, order);
}

Value unsqueezed(Call& call) { return expand_dims(call.self(), {call.integer("dim")}); }

template <std::int64_t kRank>
Value with_at_least(Call& call) {
  if (call.has("tensors")) unsupported("it is supported on one tensor at a time");
  Value x = call.self();
  // A vector becomes a row, and a matrix gains its third axis last.
  while (x.rank() < kRank) x = expand_dims(x, {x.rank() == 2 ? 2 : 0});
  return x;
}

}  // namespace

Operators view_operators() {
  return {
      {"_to_copy", converted},
      {"_unsafe_view", reshaped, kAlways},
      {"alias", unchanged, kAlways},
      {"atleast_1d", with_at_least<1>, kAlways},
      {"atleast_2d", with_at_least<2>, kAlways},
      {"atleast_3d", with_at_least<3>, kAlways},
      {"broadcast_to", expanded, kAlways},
      {"clone", unchanged},
      {"contiguous", unchanged, kIfUnchanged},
      {"detach", [](Call& call) { return stop_gradient(call.self()); }, kAlways},
      {"expand", expanded, kAlways},
      {"expand_as", expanded, kAlways},
      {"flatten", merged, kIfStridesAllow},
      {"lift_fresh_copy", unchanged},
      {"mT", matrix_transposed, kAlways},
      {"moveaxis", moved, kAlways},
      {"movedim", moved, kAlways},
      {"numpy_T", reversed_axes, kAlways},
      {"permute", reordered, kAlways},
      {"positive", unchanged, kAlways},
      {"prims.convert_element_type", [](Call& call) { return call.tensor("a"); }},
      {"ravel", merged, kIfStridesAllow},
      {"reshape", reshaped, kIfStridesAllow},
      {"reshape_as", reshaped, kIfStridesAllow},
      {"resolve_conj", unchanged, kAlways},
      {"resolve_neg", unchanged, kAlways},
      {"squeeze", squeezed, kAlways},
      {"swapaxes", [](Call& call) { return swapped(call.self(), call.integer("axis0"), call.integer("axis1")); },
       kAlways},
      {"swapdims", transposed, kAlways},
      {"t", reversed_axes, kAlways},
      {"to", converted, kIfUnchanged},
      {"transpose", transposed, kAlways},
      {"type_as", converted, kIfUnchanged},
      {"unflatten", unmerged, kAlways},
      {"unsqueeze", unsqueezed, kAlways},
      {"view", reshaped, kAlways},
      {"view_as", reshaped, kAlways},
  };
}

}  // namespace kiln::pytorch
