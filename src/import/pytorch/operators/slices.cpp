// Views of some of the elements of a tensor, and the operators that give it with such a view replaced.
#include <algorithm>

#include "import/pytorch/operators/operators.h"
#include "import/slicing.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Sharing;

Value narrowed(Call& call) {
  const Value x = call.self();
  const std::int64_t axis = call.integer("dim");
  const Dim given = call.offset("start");
  const Dim start = given + is_less(given, 0) * x.dim(axis);
  const Dim length = call.size("length");
  require(call.graph(), min(min(start, length), 0) + min(x.dim(axis) - start - length, 0),
          {"cannot take ", length, " elements from ", given, " on, of ", x.dim(axis)});
  return slice_axis(x, axis, start, length);
}

/// The program has a name for each part, so their number cannot change.
Values parts_of_size(Call& call, const Dim& size) {
  const std::int64_t axis = call.integer("dim", 0);
  Shape sizes(std::max<std::int64_t>(call.result_count() - 1, 0), size);
  sizes.push_back(call.self().dim(axis) - size * std::ssize(sizes));
  require(call.graph(), max(sizes.back() - size, 0),
          {"an axis of ", call.self().dim(axis), cat(" has more than ", sizes.size(), " parts of "), size});
  return split_along(call.self(), axis, sizes);
}

Values split_up(Call& call) {
  const char* name = call.has("split_sizes") ? "split_sizes" : "split_size";
  if (!call.attribute(name).is(Datum::Kind::kList)) return parts_of_size(call, call.size(name));
  return split_along(call.self(), call.integer("dim", 0), call.sizes(name));
}

Values chunks(Call& call) {
  if (call.integer("chunks") < 1) fail("the number of chunks must be positive");
  return parts_of_size(call, ceil_div(call.self().dim(call.integer("dim", 0)), call.integer("chunks")));
}

Values sections(Call& call) {
  const Value x = call.self();
  const std::int64_t axis = call.integer("dim", 0);
  Shape ends = call.has("sections") ? Shape() : call.offsets("indices");
  const std::int64_t count = call.result_count();
  for (std::int64_t i = 1; call.integer("sections", 0) == count && i < count; ++i) {
    ends.push_back(floor_div(x.dim(axis), count) * i + min(mod(x.dim(axis), count), i));
  }
  ends.push_back(x.dim(axis));
  Values parts;
  for (std::size_t i = 0; i < ends.size(); ++i)
    parts.push_back(slice_along(x, axis, i == 0 ? 0 : ends[i - 1], ends[i]));
  return parts;
}

Values unbound(Call& call) {
  Values parts = parts_of_size(call, 1);
  for (Value& part : parts) part = squeeze(part, {call.integer("dim", 0)});
  return parts;
}

Value unfolded(Call& call) {
  return window(call.self(), {call.integer("dimension")}, {call.size("size")}, {call.integer("step")}, {1});
}

Value restrided(Call& call) {
  Variable& x = call.variable("self");
  const Dim offset = call.has("storage_offset") ? call.size("storage_offset") : x.address(Index(call.self().rank()));
  return strided(x.memory(), call.sizes("size"), call.sizes("stride"), offset);
}

/// What it gains is zero, where PyTorch leaves it open.
Value resized(Call& call) {
  Variable& x = call.variable("self");
  const Shape shape = call.sizes("size");
  const Value memory = x.memory();
  const Dim start = x.address(Index(call.self().rank()));
  return reshape(pad_or_crop(memory, scalar_like(memory, 0), {-start}, {start + product(shape) - memory.dim(0)}),
                 shape);
}

/// `view`, with the argument `src` written to it.
template <Value (*kView)(Call&)>
Value scattered_into(Call& call) {
  return with_view_replaced(call.self(), kView(call), call.tensor("src"));
}

Value sliced(Call& call) {
  return slice_along(call.self(), call.integer("dim", 0), call.offset("start", 0), call.offset("end", kLargestSymbol),
                     call.integer("step", 1));
}

Value selected(Call& call) { return select_along(call.self(), call.integer("dim"), call.offset("index")); }

Value diagonal(Call& call) {
  return diagonal_of(call.self(), call.offset("offset", 0), call.integer("dim1", 0), call.integer("dim2", 1));
}

Value restrided_with_source(Call& call) {
  if (call.self() != call.variable("self").storage().content) unsupported("it is not supported on a view");
  return scattered_into<restrided>(call);
}

}  // namespace

Value diagonal_of(Value x, const Dim& offset, std::int64_t first, std::int64_t second) {
  const Ints taken = normalize_axes({first, second}, x.rank());
  Ints order{normalize_axis(first, x.rank()), normalize_axis(second, x.rank())};
  std::ranges::set_difference(axes_between(0, x.rank()), taken, std::back_inserter(order));
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  const Value steps = iota(x.graph(), max(min(x.dim(first) - row, x.dim(second) - column), 0));
  return move_axis(
      gather(transpose(x, order), {steps + dimension(x.graph(), row), steps + dimension(x.graph(), column)}), 0, -1);
}

Operators slice_operators() {
  return {
      {"as_strided", restrided, kAlways},
      {"as_strided_scatter", restrided_with_source},
      {"chunk", chunks, kAlways},
      {"diagonal", diagonal, kAlways},
      {"diagonal_scatter", scattered_into<diagonal>},
      {"narrow", narrowed, kAlways},
      {"resize", resized, kAlways},
      {"select", selected, kAlways},
      {"select_scatter", scattered_into<selected>},
      {"slice", sliced, kAlways},
      {"slice_scatter", scattered_into<sliced>},
      {"split", split_up, kAlways},
      {"split_with_sizes", split_up, kAlways},
      {"tensor_split", sections, kAlways},
      {"unbind", unbound, kAlways},
      {"unfold", unfolded, kAlways},
      {"unsafe_chunk", chunks, kAlways},
      {"unsafe_split", split_up, kAlways},
      {"unsafe_split_with_sizes", split_up, kAlways},
  };
}

}  // namespace kiln::pytorch
